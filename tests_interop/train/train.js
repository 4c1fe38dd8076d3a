// `node train.js SOURCE TARGET`: loads each model in a folder, trains it for two epochs if it has an
// optimizer, and saves it with that optimizer.
const fs = require('fs');
const path = require('path');
const tf = require('@tensorflow/tfjs');

async function train(source, target) {
  const read = (name) => fs.readFileSync(path.join(source, name));
  const {weightsManifest, ...rest} = JSON.parse(read('model.json'));
  const bytes = Buffer.concat(weightsManifest.flatMap((group) => group.paths).map(read));
  const model = await tf.loadLayersModel(tf.io.fromMemory({
    ...rest,
    weightSpecs: weightsManifest.flatMap((group) => group.weights),
    weightData: new Uint8Array(bytes).buffer,
  }));
  if (model.optimizer) {
    const [x, y] = JSON.parse(read('data.json')).map((values) => tf.tensor(values));
    await model.fit(x, y, {epochs: 2, batchSize: 4, shuffle: false, verbose: 0});
  }
  fs.mkdirSync(target);
  await model.save(tf.io.withSaveHandler(async ({weightSpecs, weightData, ...fields}) => {
    const manifest = [{paths: ['weights.bin'], weights: weightSpecs}];
    const write = (name, content) => fs.writeFileSync(path.join(target, name), content);
    write('model.json', JSON.stringify({...fields, weightsManifest: manifest}));
    write('weights.bin', Buffer.from(weightData));
  }), {includeOptimizer: true});
}

(async () => {
  const [source, target] = process.argv.slice(2);
  for (const name of fs.readdirSync(source)) {
    await train(path.join(source, name), path.join(target, name));
  }
})();
