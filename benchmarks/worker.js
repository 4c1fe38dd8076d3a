// Runs one model in tfjs-node: `node worker.js FOLDER`. `Worker` in compare.py drives it.
'use strict';
const fs = require('fs');
const path = require('path');
const readline = require('readline');
const tf = require('@tensorflow/tfjs-node');

const reply = (value) => fs.writeSync(1, `reply ${JSON.stringify(value)}\n`);

async function main(folder) {
  const job = JSON.parse(fs.readFileSync(path.join(folder, 'job.json')));
  const {buffer} = new Uint8Array(fs.readFileSync(path.join(folder, 'input')));
  const values = new (job.dtype === 'int32' ? Int32Array : Float32Array)(buffer);
  const isGraph = job.outputs.length > 0;
  const model = await (isGraph ? tf.loadGraphModel : tf.loadLayersModel)(`file://${job.model}`);
  const run = () => tf.tidy(() => {
    const x = tf.tensor(values, job.shape, job.dtype);
    const result = isGraph ? model.execute({[job.input]: x}, job.outputs) : model.predict(x);
    return [result].flat().map((y) => y.dataSync());
  });

  const outputs = run();
  reply('ready');
  outputs.forEach((y, i) => fs.writeFileSync(path.join(folder, `output${i}`), Float32Array.from(y)));
  reply(outputs.length);
  for await (const seconds of readline.createInterface({input: process.stdin})) {
    const times = [];
    const end = performance.now() + seconds * 1000;
    do {
      const start = performance.now();
      run();
      times.push(performance.now() - start);
    } while (performance.now() < end);
    reply(times);
  }
}

main(process.argv[2]);
