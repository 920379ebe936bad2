// The page's end of the worker: one request at a time, and none for ever.

const PATIENCE_SECONDS = 15;

/** `fatal` says that the worker is gone, and a new Engine is needed. */
export class Refusal extends Error {
  constructor({ message, line, fatal }) {
    super(message);
    Object.assign(this, { line, fatal });
  }
}

export class Engine {
  #worker;
  #queue;
  #waiting;
  #end;

  /** `progress` is told the bytes that have come, and how many there are in all. */
  constructor(progress) {
    // Only a worker from a blob is held to the page's Content-Security-Policy.
    const script = `import ${JSON.stringify(new URL("worker.js", import.meta.url))};`;
    this.#worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), { type: "module" });
    this.#worker.onmessage = ({ data }) => (data.progress ? progress(...data.progress) : this.#waiting(data));
    this.#worker.onerror = (event) => this.stop(event.message ?? "worker.js did not load.");
    this.#queue = new Promise((resolve) => (this.#waiting = resolve));
  }

  stop(message) {
    this.#worker.terminate();
    this.#end = { error: { message, fatal: true } };
    this.#waiting(this.#end);
  }

  async ask(name, ...details) {
    this.#queue = this.#queue.then(() => this.#end ?? this.#send(name, details));
    const { error, result, images } = await this.#queue;
    if (error) throw new Refusal(error);
    return images?.length ? { ...result, images } : result;
  }

  async #send(name, details) {
    // Seconds are counted one by one, so that a laptop's sleep is no part of them.
    let seconds = 0;
    const watch = () => {
      if (++seconds >= PATIENCE_SECONDS && name !== "start" && name !== "python") {
        this.stop(`The game gave no answer for ${PATIENCE_SECONDS} seconds, so it was stopped.`);
      }
    };
    const timer = setInterval(watch, 1000);
    this.#worker.postMessage([name, ...details]);
    const reply = await new Promise((resolve) => (this.#waiting = resolve));
    clearInterval(timer);
    return reply;
  }
}
