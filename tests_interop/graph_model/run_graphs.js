// Runs graph models with TF.js. Each folder holds a model.json and an inputs.json with a list of
// calls, and gets an outputs.json with the results of each call, or the error.
const fs = require('fs');
const path = require('path');
const tf = require('@tensorflow/tfjs');

const NUMBERS = {nan: NaN, inf: Infinity, '-inf': -Infinity};
const toTensor = ({values, shape, dtype}) =>
  tf.tensor(dtype === 'float32' ? values.map((v) => NUMBERS[v] ?? Number(v)) : values, shape, dtype);
const fromTensor = (t) => ({shape: t.shape, dtype: t.dtype, values: Array.from(t.dataSync(), String)});

function predict(model, inputs) {
  try {
    return model.predict(inputs);
  } catch (error) {
    if (!error.message.includes('executeAsync')) throw error;
    return model.predictAsync(inputs);
  }
}

async function run(folder) {
  const read = (name) => fs.readFileSync(path.join(folder, name));
  const json = JSON.parse(read('model.json'));
  const shards = (json.weightsManifest ?? []).flatMap((group) => group.paths.map(read));
  const model = tf.loadGraphModelSync([
    {weightsManifest: [], ...json}, new Uint8Array(Buffer.concat(shards)).buffer]);
  const results = [];
  for (const call of JSON.parse(read('inputs.json'))) {
    const result = await predict(model, call.map(toTensor));
    const tensors = result instanceof tf.Tensor ? [result] : Object.values(result);
    results.push(tensors.map(fromTensor));
  }
  return results;
}

(async () => {
  tf.enableProdMode();
  for (const folder of process.argv.slice(2)) {
    const outcome = await run(folder).catch((error) => error.stack);
    fs.writeFileSync(path.join(folder, 'outputs.json'), JSON.stringify(outcome));
  }
})();
