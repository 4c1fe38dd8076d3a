// Trains in tfjs-node: `node training_worker.js FOLDER`. training.py drives it.
'use strict';
const fs = require('fs');
const path = require('path');
const readline = require('readline');
const tf = require('@tensorflow/tfjs-node');

const reply = (value) => fs.writeSync(1, `reply ${JSON.stringify(value)}\n`);

class LRN extends tf.layers.Layer {
  static className = 'LRN';

  constructor(config) {
    super(config);
    this.options = [config.radius, config.bias, config.alpha, config.beta];
  }

  call(inputs) {
    return tf.localResponseNormalization([inputs].flat()[0], ...this.options);
  }
}
tf.serialization.registerClass(LRN);

async function main(folder) {
  const read = (name) => fs.readFileSync(path.join(folder, name));
  const job = JSON.parse(read('job.json'));
  const [x, y] = ['x', 'y'].map(
    (name) => tf.tensor(new Float32Array(new Uint8Array(read(name)).buffer), job[name]));
  const model = await tf.loadLayersModel(`file://${folder}/model.json`);
  model.compile({optimizer: tf.train.adam(job.learning_rate), loss: 'categoricalCrossentropy'});
  const step = () => model.trainOnBatch(x, y);

  const first = await step();
  reply('ready');
  fs.writeFileSync(path.join(folder, 'output0'), Float32Array.of(first, await step(), await step()));
  reply(1);
  for await (const seconds of readline.createInterface({input: process.stdin})) {
    const times = [];
    const end = performance.now() + seconds * 1000;
    do {
      const start = performance.now();
      await step();
      times.push(performance.now() - start);
    } while (performance.now() < end);
    reply(times);
  }
}

main(process.argv[2]);
