// Runs Python and the networks, off the page's thread. Its other half is ocean_envs/web/driver.

const address = (file) => new URL(file, import.meta.url).href;
const TENSORS = {
  bool: Uint8Array, uint8: Uint8Array, int8: Int8Array, uint16: Uint16Array, int16: Int16Array,
  uint32: Uint32Array, int32: Int32Array, uint64: BigUint64Array, int64: BigInt64Array,
  float32: Float32Array, float64: Float64Array,
};
let driver, bridge;

/** Both runtimes fetch their own files, so the bytes are counted in `fetch` itself. */
function countDownloads(files, fail) {
  const sizes = new Map(files.map((file) => [address(file.url), file.bytes]));
  const total = [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
  const plainFetch = self.fetch;
  let loaded = 0;
  async function count(response) {
    const reader = response.body.getReader();
    for (let part; !(part = await reader.read()).done; ) {
      loaded += part.value.length;
      postMessage({ progress: [loaded, total] });
    }
  }
  self.fetch = async (url, options) => {
    const failed = (reason) => fail(new Error(`${url} did not load: ${reason}.`));
    const response = await plainFetch(url, options).catch((error) => failed(error.message));
    if (!response?.ok) return new Promise(() => response && failed(`status ${response.status}`));
    if (sizes.delete(String(url))) count(response.clone()).catch((error) => failed(error.message));
    return response;
  };
}

const download = async (file) => new Uint8Array(await (await fetch(address(file.url))).arrayBuffer());

/** Gives a function that opens a model, and that one a function from its inputs to its outputs. */
async function startOnnx({ module, files }) {
  const [ort, binary] = await Promise.all([import(address(module)), download(files.find((file) => file.url.endsWith(".wasm")))]);
  Object.assign(ort.env.wasm, { numThreads: 1, wasmBinary: binary });
  ort.env.logLevel = "fatal";
  return async (model) => {
    const session = await ort.InferenceSession.create(model, { logSeverityLevel: 4 });
    return async (inputs) => {
      const tensor = ([name, type, shape, bytes]) => [name, new ort.Tensor(type, new TENSORS[type](bytes.buffer), shape)];
      const outputs = await session.run(Object.fromEntries(inputs.map(tensor)));
      return Object.entries(outputs).map(([name, { type, data }]) => [name, type, data]);
    };
  };
}

async function start(manifest, game) {
  const archives = [...manifest.archives, ...game.archives].map(download);
  const models = Promise.all(game.policies.map(download));
  const onnx = game.policies.length ? startOnnx(manifest.onnxruntime) : null;
  const { loadPyodide } = await import(address(manifest.pyodide.module));
  const pyodide = await loadPyodide({ indexURL: address(manifest.pyodide.folder) });
  const packages = pyodide.runPython("import site; site.getsitepackages()[0]");
  for (const archive of archives) {
    pyodide.unpackArchive(await archive, "zip", { extractDir: packages });
  }
  driver = pyodide.pyimport("ocean_envs.web.driver.bridge");
  bridge = driver.Bridge(JSON.stringify(game), await models);
  await bridge.open_networks(await onnx);
}

function bitmap([width, height, colors, alpha]) {
  const pixels = new Uint8ClampedArray(4 * width * height);
  const stride = colors.length > 3 ? 3 : 0;
  for (let n = 0, from = 0, to = 0; to < pixels.length; n++, from += stride) {
    pixels[to++] = colors[from];
    pixels[to++] = colors[from + 1];
    pixels[to++] = colors[from + 2];
    pixels[to++] = alpha.length ? alpha[n] : 255;
  }
  return createImageBitmap(new ImageData(pixels, width, height));
}

async function answer(name, details) {
  if (name === "start") {
    const [manifest, game] = details;
    const onnx = game.policies.length ? manifest.onnxruntime.files : [];
    const fetched = manifest.pyodide.files.filter((file) => !/\.m?js$/.test(file.url));
    return new Promise((resolve, reject) => {
      countDownloads([...fetched, ...onnx, ...manifest.archives, ...game.archives, ...game.policies], reject);
      start(manifest, game).then(() => resolve({}), reject);
    });
  }
  if (name === "python") return { result: JSON.parse(driver.evaluate(...details)) };
  const [text, images] = await bridge.answer(JSON.stringify([name, ...details]));
  return { ...JSON.parse(text), images: await Promise.all(images.map(bitmap)) };
}

self.onmessage = async ({ data: [name, ...details] }) => {
  const reply = await answer(name, details).catch((error) => ({ error: { message: String(error?.message ?? error) } }));
  postMessage(reply, reply.images ?? []);
};
postMessage({ result: "listening" });
