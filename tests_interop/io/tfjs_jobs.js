// Usage: node tfjs_jobs.js JOB FOLDER. Prints the job's result as JSON.
const fs = require('fs');
const path = require('path');
const tf = require('@tensorflow/tfjs');

const [job, folder] = process.argv.slice(2);
const read = (name) => fs.readFileSync(path.join(folder, name));
const write = (name, content) => fs.writeFileSync(path.join(folder, name), content);

const jobs = {
  // Decodes the weights of the model in each subfolder, through TF.js's own HTTP loader.
  async weights() {
    const fetchFunc = async (url) => new Response(read(new URL(url).pathname));
    const results = {};
    for (const name of fs.readdirSync(folder)) {
      const saved = await tf.io.http(`http://model.invalid/${name}/model.json`, {fetchFunc}).load();
      const weights = Object.entries(tf.io.decodeWeights(saved.weightData, saved.weightSpecs));
      results[name] = Object.fromEntries(weights.map(([key, w]) => [key, w.arraySync()]));
    }
    return results;
  },

  // Saves a model laid out as Teachable Machine's, and scores the square in pixels.json.
  async teachable() {
    const pixels = tf.tensor3d(JSON.parse(read('pixels.json')));
    const size = pixels.shape[0];
    const kernelInitializer = tf.initializers.heNormal({seed: 1});
    const input = tf.input({shape: [size, size, 3]});
    const features = [
      tf.layers.conv2d({filters: 8, kernelSize: 3, strides: 2, kernelInitializer}),
      tf.layers.batchNormalization(),
      tf.layers.reLU({maxValue: 6}),
    ].reduce((x, layer) => layer.apply(x), input);
    const backbone = tf.sequential();
    backbone.add(tf.model({inputs: input, outputs: features}));
    backbone.add(tf.layers.globalAveragePooling2d({}));
    const head = tf.sequential();
    head.add(tf.layers.dense({inputShape: [8], units: 10, activation: 'relu', kernelInitializer}));
    head.add(tf.layers.dense({units: 3, activation: 'softmax', useBias: false, kernelInitializer}));
    const model = tf.sequential({layers: [backbone, head]});

    await model.save(tf.io.withSaveHandler(async ({modelTopology, weightSpecs, weightData}) => {
      const weightsManifest = [{paths: ['weights.bin'], weights: weightSpecs}];
      write('model.json', JSON.stringify({modelTopology, weightsManifest}));
      write('weights.bin', Buffer.from(weightData));
    }));
    const labels = ['cat', 'dog', 'neither'];
    const packageName = '@teachablemachine/image';
    write('metadata.json', JSON.stringify({packageName, labels, imageSize: size}));
    const scores = model.predict(pixels.expandDims().div(127).sub(1)).dataSync();
    return Object.fromEntries(labels.map((label, position) => [label, scores[position]]));
  },
};

jobs[job]().then((result) => console.log(JSON.stringify(result)));
