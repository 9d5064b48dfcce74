/** What does not fit is not lost, since the owner repeats it. */
const BACKLOG_ITEMS = 10_000;

export interface Waiting {
  attempt: string;
  rank: number;
  start: string;
  callback: string;
}

interface Entry extends Waiting {
  arrival: number;
}

/** Offers that were sent to this executor in particular and wait for a slot, by rank and then by arrival. */
export class Backlog {
  readonly #best = new Heap((a, b) => (a.rank - b.rank || a.arrival - b.arrival) < 0);
  readonly #worst = new Heap((a, b) => (a.rank - b.rank || a.arrival - b.arrival) > 0);
  #arrivals = 0;

  has(attempt: string): boolean {
    return this.#best.positions.has(attempt);
  }

  /** A repeat changes nothing. If there is no room, the last in order goes, which may be this one. */
  add(waiting: Waiting): void {
    if (this.has(waiting.attempt)) return;
    const entry = { ...waiting, arrival: this.#arrivals++ };
    this.#best.add(entry);
    this.#worst.add(entry);
    if (this.#best.positions.size > BACKLOG_ITEMS) this.#take(this.#worst);
  }

  pop(): Waiting | undefined {
    return this.#take(this.#best);
  }

  delete(attempt: string): void {
    this.#best.delete(attempt);
    this.#worst.delete(attempt);
  }

  #take({ top }: Heap): Waiting | undefined {
    if (top) this.delete(top.attempt);
    return top;
  }
}

/** A binary heap from which any entry can be deleted. */
class Heap {
  readonly positions = new Map<string, number>();
  readonly #entries: Entry[] = [];
  readonly #precedes: (a: Entry, b: Entry) => boolean;

  constructor(precedes: (a: Entry, b: Entry) => boolean) {
    this.#precedes = precedes;
  }

  get top(): Entry | undefined {
    return this.#entries[0];
  }

  add(entry: Entry): void {
    this.#settle(entry, this.#entries.length);
  }

  delete(attempt: string): void {
    const gap = this.positions.get(attempt);
    if (gap === undefined) return;
    this.positions.delete(attempt);
    const last = this.#entries.pop();
    if (last && gap < this.#entries.length) this.#settle(last, gap);
  }

  /** Moves the gap up or down to where the entry belongs. */
  #settle(entry: Entry, from: number): void {
    let gap = from;
    while (gap > 0 && this.#precedes(entry, this.#at((gap - 1) >> 1))) gap = this.#move((gap - 1) >> 1, gap);
    for (let child = 2 * gap + 1; child < this.#entries.length; child = 2 * gap + 1) {
      if (child + 1 < this.#entries.length && this.#precedes(this.#at(child + 1), this.#at(child))) child++;
      if (!this.#precedes(this.#at(child), entry)) break;
      gap = this.#move(child, gap);
    }
    this.#put(entry, gap);
  }

  /** Returns the new gap. */
  #move(from: number, to: number): number {
    this.#put(this.#at(from), to);
    return from;
  }

  #put(entry: Entry, position: number): void {
    this.#entries[position] = entry;
    this.positions.set(entry.attempt, position);
  }

  #at(position: number): Entry {
    return this.#entries[position] as Entry;
  }
}
