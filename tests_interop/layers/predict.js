// Loads each saved model of a folder in TF.js, and prints what it predicts for the input beside it.
const fs = require('fs');
const path = require('path');
const tf = require('@tensorflow/tfjs');

async function predict(folder) {
  const read = (name) => fs.readFileSync(path.join(folder, name));
  const {weightsManifest, ...rest} = JSON.parse(read('model.json'));
  const bytes = Buffer.concat(weightsManifest.flatMap((group) => group.paths).map(read));
  const model = await tf.loadLayersModel(tf.io.fromMemory({
    ...rest,
    weightSpecs: weightsManifest.flatMap((group) => group.weights),
    weightData: new Uint8Array(bytes).buffer,
  }));
  const x = tf.tensor(JSON.parse(read('input.json')), undefined, model.inputs[0].dtype);
  return [model.predict(x)].flat().map((y) => y.arraySync());
}

(async () => {
  const results = {};
  for (const name of fs.readdirSync(process.argv[2])) {
    results[name] = await predict(path.join(process.argv[2], name)).catch(String);
  }
  console.log(JSON.stringify(results));
})();
