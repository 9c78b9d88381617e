// The child's side of `spawn`.

export interface Call {
  serial: number;
  method: string;
  args: unknown[];
}

export interface Return {
  serial: number;
  value?: unknown;
  error?: string;
}

/** Makes the methods that `open` returns callable by the parent. The process ends when the parent does. */
export function serve<Settings, Api extends object>(open: (settings: Settings) => Promise<Api>): void {
  const opening = open(JSON.parse(process.argv[2]!).settings as Settings);
  const answer = (result: Return) => process.send!(result);
  process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
  process.on("message", async ({ serial, method, args }: Call) => {
    try {
      const api = (await opening) as Record<string, (...args: unknown[]) => unknown>;
      answer({ serial, value: await api[method]!(...args) });
    } catch (error) {
      answer({ serial, error: error instanceof Error ? error.message : String(error) });
    }
  });
  void opening.then(() => answer({ serial: 0 }));
}
