/** AWS's throttling, as a token bucket for each account. It keeps a log of the reads. */
export interface Read {
  at: number;
  account: string;
  cluster?: string;
  operation: string;
  throttled: boolean;
}

export class ReadLimit {
  perSecond = Infinity;
  /** The most reads at once. The default is one second's worth. */
  burst: number | undefined;
  reads: Read[] = [];
  #now;
  #buckets = new Map<string, { tokens: number; at: number }>();

  constructor(now: () => number, perSecond = Infinity, burst?: number) {
    Object.assign(this, { perSecond, burst });
    this.#now = now;
  }

  admits(read: Omit<Read, 'at' | 'throttled'>) {
    const [at, { perSecond, burst = perSecond }] = [this.#now(), this];
    const last = this.#buckets.get(read.account) ?? { tokens: burst, at };
    const tokens =
      perSecond === Infinity ? Infinity : Math.min(burst, last.tokens + ((at - last.at) / 1000) * perSecond);
    const throttled = tokens < 1;
    this.#buckets.set(read.account, { tokens: throttled ? tokens : tokens - 1, at });
    this.reads.push({ ...read, at, throttled });
    return !throttled;
  }
}
