/** What one section found. */
export interface Finding {
  title: string;
  note: string;
  /** The first row of each is its head. */
  tables: string[][][];
  targets: Target[];
  panels?: Panel[];
}

export interface Target {
  work: string;
  target: string;
  measured: string;
  met: boolean;
}

/** A bar chart with one bar for each contender. */
export interface Panel {
  title: string;
  bars: { label: string; values: number[]; isOurs: boolean; unfinished: boolean }[];
}
