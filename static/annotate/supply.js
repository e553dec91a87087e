// Where sentences come from: the project's queue, a few ahead of the person, or a fixed list from Browse.

const AHEAD = 3;
const POLL_MS = { working: 3000, waiting: 3000, finished: 30_000 };
const RENEW_MS = 3 * 60 * 1000;
const LEASE_MS = 10 * 60 * 1000;

export class FixedSupply {
  report = null;
  obstacle = null;

  constructor(items) {
    this.items = [...items];
  }

  refill() {}
}

export class QueueSupply {
  items = [];
  /** The server's last word on the queue: its state, counts and versions. */
  report = null;
  /** Why the last request failed, if it did. */
  obstacle = null;
  #asking = false;
  #askAgain = false;
  #renewedAt = Date.now();
  #timer;

  /** `held` lists the sentences that are elsewhere in the page; `isIdle` says that none is on screen. */
  constructor(server, { held, isIdle, onChange }) {
    this.server = server;
    this.held = held;
    this.isIdle = isIdle;
    this.onChange = onChange;
    // Leases are renewed by activity, so that someone who has walked away gives their sentences back.
    for (const activity of ["keydown", "pointerdown", "pointermove", "wheel"]) {
      addEventListener(activity, () => this.#renew(), { capture: true, passive: true });
    }
    document.addEventListener("visibilitychange", () => this.#poll());
  }

  async refill() {
    this.#askAgain = this.#asking;
    if (this.#asking) return;
    clearTimeout(this.#timer);
    this.#asking = true;
    const room = AHEAD - this.items.length + (this.isIdle() ? 1 : 0);
    const { outcome, body } = await this.server.post("next", {
      count: Math.max(1, room),
      have: this.#have(),
    });
    this.obstacle = outcome === "ok" ? null : outcome;
    if (outcome === "ok") {
      const have = this.#have();
      this.items.push(...body.items.filter((item) => !have.includes(item.sentence)).slice(0, room));
      this.report = body;
      this.#renewedAt = Date.now();
    }
    this.#asking = false;
    this.#timer = setTimeout(() => this.#poll(), POLL_MS[this.report?.state ?? "waiting"]);
    const again = this.#askAgain;
    this.onChange();
    if (again) this.refill();
  }

  async bringBackSkipped() {
    await this.server.post("unskip", {});
    this.refill();
  }

  #have() {
    return [...new Set([...this.held(), ...this.items.map((item) => item.sentence)])];
  }

  #poll() {
    if (this.isIdle() && !document.hidden && this.obstacle !== "signed-out") this.refill();
  }

  #renew() {
    const age = Date.now() - this.#renewedAt;
    if (age < RENEW_MS) return;
    // By now these may be with someone else.
    if (age > LEASE_MS) this.items = [];
    this.#renewedAt = Date.now();
    this.refill();
  }
}
