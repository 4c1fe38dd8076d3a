// Loads the model of either kind in each folder given, and prints its outputs for input.json.
const fs = require('fs');
const path = require('path');
const tf = require('@tensorflow/tfjs');

async function predict(folder) {
  const read = (name) => fs.readFileSync(path.join(folder, name));
  const json = JSON.parse(read('model.json'));
  const artifacts = await tf.io.getModelArtifactsForJSON(json, async ([{weights, paths}]) =>
    [weights, new Uint8Array(Buffer.concat(paths.map(read))).buffer]);
  const load = json.format === 'graph-model' ? tf.loadGraphModel : tf.loadLayersModel;
  const model = await load({load: async () => artifacts});
  const x = tf.tensor(JSON.parse(read('input.json')), undefined, model.inputs[0].dtype);
  return {format: json.format, y: model.predict(x).arraySync()};
}

Promise.all(process.argv.slice(2).map((folder) => predict(folder).catch(String)))
    .then((results) => console.log(JSON.stringify(results)));
