// The web server. It keeps nothing of a conversation, so a restart or a second copy loses none.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { csrf } from "hono/csrf";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { RefusedError, RunNotFoundError, UnavailableError } from "stateline/client";
import { customerRoutes } from "./customer.js";
import { problem, type Services } from "./services.js";
import { sampleSessions } from "./sessions.js";
import { staffRoutes } from "./staff.js";

export async function createApp({
  isScripted,
  ...given
}: Omit<Services, "accountOf"> & { isScripted: boolean }): Promise<Hono> {
  const { routes: sessionRoutes, accountOf } = sampleSessions();
  const services = { ...given, accountOf };
  const [page, script, style] = await Promise.all([bundle("index.html"), bundle("main.tsx"), bundle("style.css")]);
  const small = bodyLimit({ maxSize: 100_000, onError: () => problem("too-large", 413) });

  return new Hono()
    .use(csrf(), secureHeaders({ contentSecurityPolicy: { defaultSrc: ["'self'"], imgSrc: ["'self'", "data:"] } }))
    .on("GET", ["/", "/staff"], (c) => c.html(page))
    .get("/main.js", (c) => c.body(script, 200, { "content-type": "text/javascript" }))
    .get("/style.css", (c) => c.body(style, 200, { "content-type": "text/css" }))
    .get("/api/model", (c) => c.json({ isScripted }))
    .route("/api/session", sessionRoutes)
    .use("/api/staff/*", small)
    .use("/api/claims/*", small)
    .route("/api/staff", staffRoutes(services))
    .route("/api", customerRoutes(services))
    .onError((error) => {
      if (error instanceof HTTPException) return error.getResponse();
      // An error's message is for developers. The page words the code.
      if (error instanceof RefusedError) return problem(error.code, 409);
      if (error instanceof RunNotFoundError) return problem("not-found", 404);
      if (error instanceof UnavailableError) return problem("unavailable", 503);
      console.error(error);
      return problem("internal", 500);
    });
}

/** Builds a file of web/ as the server starts. In your own app this is the job of your front end's tools. */
async function bundle(name: string): Promise<string> {
  const entry = fileURLToPath(new URL(`./web/${name}`, import.meta.url));
  const options = { bundle: true, minify: true, format: "esm", jsx: "automatic", loader: { ".html": "copy" } } as const;
  const { outputFiles } = await build({ ...options, entryPoints: [entry], outdir: "web", write: false });
  return outputFiles[0]!.text;
}
