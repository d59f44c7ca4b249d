// Messages to the Streamlit script. Each is repeated until it is answered, which is safe because
// the server stores a step only once.

const RESEND_MS = 5000;
// After this many silent resends to a healthy server, the socket is dead and only a reload helps.
const RESENDS_BEFORE_RELOAD = 6;

export class Channel {
  #token;
  #transmit = null;
  #waiting = null;
  #queue = Promise.resolve();
  #count = 0;

  constructor(token) {
    this.#token = token;
  }

  // Streamlit calls this with every new state of the component.
  receive({ data, setStateValue }) {
    const first = !this.#transmit;
    this.#transmit = (message) => setStateValue("message", message);
    if (first) this.#waiting?.send();
    const reply = data && JSON.parse(new TextDecoder().decode(data));
    if (reply && reply.id === this.#waiting?.id) this.#waiting.resolve(reply);
  }

  // The component holds one message at a time, so they go in turn.
  ask(message, onSilence = () => {}) {
    this.#queue = this.#queue.then(() => this.#deliver(message, onSilence));
    return this.#queue;
  }

  // Frees the socket for someone else. Unlike a socket that the server closes, it stays closed.
  hangUp() {
    window.postMessage({ stCommVersion: 1, type: "TERMINATE_WEBSOCKET_CONNECTION" }, location.origin);
  }

  async #deliver(message, onSilence) {
    const id = `${Date.now()}-${this.#count++}`;
    let attempt = message.attempt ?? 0;
    let ignored = 0;
    const send = () => this.#transmit?.({ ...message, token: this.#token, id, attempt: attempt++ });
    const reply = new Promise((resolve) => (this.#waiting = { id, resolve, send }));
    const timer = setInterval(async () => {
      onSilence();
      send();
      const healthy = await fetch("health").then((response) => response.ok, () => false);
      ignored = healthy ? ignored + 1 : 0;
      if (ignored > RESENDS_BEFORE_RELOAD && this.#waiting?.id === id) location.reload();
    }, RESEND_MS);
    send();
    const answer = await reply;
    clearInterval(timer);
    this.#waiting = null;
    return answer;
  }
}
