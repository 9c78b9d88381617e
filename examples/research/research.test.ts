// The research agents on a real Temporal server, with scripted models. Every request goes to a server of this file's own.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { check } from "stateline";
import { connect } from "stateline/client";
import { createWorker, ModelError } from "stateline/worker";
import { afterAll, describe, expect, inject, it } from "vitest";
import { isPublic } from "./addresses.js";
import { MAX_CALLS, research, survey } from "./agent.js";
import { downloader } from "./download.js";
import { extract, pageOf } from "./extract.js";
import { openFolder } from "./folder.js";
import { scriptedModel } from "./scripted-model.js";
import { searxng } from "./searxng.js";
import { researchTools } from "./tools.js";
import { canonical, urlsIn } from "./urls.js";

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  afterAll(() => void server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

/** On loopback like the site, but never allowed. */
const intranet = await serve((_, response) => response.end("Private."));
let intrusions = 0;
intranet.server.on("connection", () => intrusions++);

const html = (title, body) => `<title>${title}</title><nav>Menu</nav><script>track()</script><p>${body}</p>`;
const RESULTS = { tides: ["/moon?utm_source=feed", "/moon#top", "/old", "/gone"], waves: ["/wind", "/moon"] };
const { url: site } = await serve((request, response) => {
  const { pathname, searchParams } = new URL(request.url, site);
  const send = (type, body, headers = {}) => response.writeHead(200, { "content-type": type, ...headers }).end(body);
  const redirect = (location) => response.writeHead(302, { location }).end();
  const routes = {
    "/searx/search": () => {
      if (searchParams.get("format") !== "json") return response.writeHead(403).end();
      const paths = RESULTS[/tides|waves/.exec(searchParams.get("q"))?.[0]] ?? [];
      const results = paths.map((path) => ({ url: site + path, title: path, content: "", engine: "test" }));
      send("application/json", JSON.stringify({ results, unresponsive_engines: [["other", "CAPTCHA"]] }));
    },
    "/moon": () => send("text/html", html("Moon &amp; sea", "The Moon pulls the sea.")),
    "/wind": () => send("text/html", html("Wind", "Wind makes waves.")),
    "/old": () => redirect("/moon"),
    "/inward": () => redirect(intranet.url),
    "/circle": () => redirect("/circle"),
    "/latin": () => send("text/plain; charset=ISO-8859-1", Buffer.from("marée", "latin1")),
    "/photo": () => send("image/png", "PNG"),
    "/packed": () => send("text/plain", gzipSync("x".repeat(3_000_000)), { "content-encoding": "gzip" }),
    "/endless": () => response.writeHead(200, { "content-type": "text/plain" }).write("Wait."),
  };
  (routes[pathname] ?? (() => response.writeHead(404).end()))();
});

describe("the address guard", () => {
  it("tells public addresses from the rest, with no request made", () => {
    const v4 = "127.0.0.1 127.1 2130706433 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1";
    const v6 = ":: ::1 ::ffff:10.0.0.1 ::7f00:1 fd00::1 fe80::1 fec0::1 ff02::1 64:ff9b::a00:1 2002:a00:1:: nonsense";
    expect(`${v4} ${v6}`.split(" ").filter(isPublic)).toEqual([]);
    expect(["172.32.0.1", "::ffff:172.32.0.1", "2600::1"].map(isPublic)).toEqual([true, true, true]);
  });

  it("opens no connection to a private server: by address, by name or by redirect", async () => {
    const download = downloader({ allow: [site] });
    for (const url of [intranet.url, intranet.url.replace("127.0.0.1", "localhost"), `${site}/inward`]) {
      await expect(download(url)).rejects.toThrow("private address");
    }
    await expect(downloader()(`${site}/moon`)).rejects.toThrow("private address");
    expect(intrusions).toBe(0);
    expect(await downloader({ allow: [site, intranet.url] })(`${site}/inward`)).toMatchObject({ text: "Private." });
  });
});

describe("a download", () => {
  const download = downloader({ allow: [site] });

  it.each([
    ["/gone", "HTTP 404"],
    ["/photo", "image/png is not text"],
    ["/packed", "over 2000000 bytes"],
    ["/circle", "redirect"],
  ])("of %s fails with %s", async (path, why) => {
    await expect(download(site + path)).rejects.toThrow(why);
  });

  it("gives up on a body that never ends", async () => {
    await expect(downloader({ allow: [site], timeoutMs: 200 })(`${site}/endless`)).rejects.toThrow("over 200 ms");
  });

  it("takes only http and https", async () => {
    await expect(download("data:text/plain,hello")).rejects.toThrow("not an http or https URL");
  });

  it("follows the charset", async () => {
    expect((await download(`${site}/latin`)).text).toBe("marée");
  });

  it("becomes text of a bounded length, however deep the page is nested", () => {
    expect(pageOf(extract("u", "x".repeat(20_001), false))).toMatchObject({
      text: "x".repeat(20_000),
      truncated: true,
    });
    expect(extract("u", `<p>Top</p>${"<div>".repeat(5000)}`, true).text).toContain("Top");
  });
});

describe("search", () => {
  it("says how to mend a SearXNG that gives no results list", async () => {
    await expect(searxng(site)("tides", new AbortController().signal)).rejects.toThrow(/HTTP 404.*search\.formats/);
  });

  it("does not take engines that are blocked for a search that found nothing", async () => {
    const search = searxng(`${site}/searx`)("nothing", new AbortController().signal);
    await expect(search).rejects.toMatchObject({ name: "Error", message: expect.stringContaining("other: CAPTCHA") });
  });

  it("ranks a folder's documents, and reads nothing else", ({ onTestFinished }) => {
    const scratch = mkdtempSync(join(tmpdir(), "research-"));
    onTestFinished(() => rmSync(scratch, { recursive: true }));
    const root = join(scratch, "library");
    mkdirSync(join(root, "sea life"), { recursive: true });
    writeFileSync(join(scratch, "outside.md"), "crabs");
    symlinkSync(join(scratch, "outside.md"), join(root, "link.md"));
    writeFileSync(join(root, ".hidden.md"), "crabs");
    writeFileSync(join(root, "sea life", "crabs (1).md"), "\uFEFF# Shells\r\n\r\nSoft.\r\n\r\nThe crabs walk.");
    writeFileSync(join(root, "moon.html"), html("Moon", "The Moon. 月球引起潮汐。"));

    const { search, read } = openFolder(root);
    const url = "doc://local/sea%20life/crabs%20%281%29.md";
    expect(search("CRABS")).toEqual([{ url, title: "Shells", snippet: "The crabs walk." }]);
    expect(search("the crabs").map(({ title }) => title)).toEqual(["Shells", "Moon"]);
    expect(search("潮汐")).toMatchObject([{ title: "Moon" }]);
    expect(read(url).text).toContain("Soft.");
    expect([read("doc://local/../outside.md"), read("doc://local/link.md")]).toEqual([undefined, undefined]);
    expect(() => openFolder(join(scratch, "none"))).toThrow("not a folder");
  });
});

it("finds citations in prose and Markdown", () => {
  const text =
    "See HTTP://A.test:80/x#top, [b](https://b.test/Tide_(sea)),[c](doc://local/c.md) and **https://d.test**.";
  const urls = ["http://a.test/x", "https://b.test/Tide_(sea)", "doc://local/c.md", "https://d.test/"];
  expect(urlsIn(text)).toEqual(urls.map(canonical));
  const awkward = canonical("https://a.test/?tag[]=Inc.");
  expect(urlsIn(`(${awkward}).`)).toEqual([awkward]);
});

/** A run with a script follows it; any other gets the example's scripted model. */
const scripts = new Map();
const model = {
  name: "scripted",
  async generate(request, context) {
    const { id, agent, data } = request.run;
    if (agent === "research" && data.question === "Broken?") throw new ModelError("invalid", "No.");
    const script = scripts.get(id);
    script?.requests.push(request);
    return script?.turns.shift() ?? scriptedModel.generate(request, context);
  },
};
const temporal = { address: inject("address"), namespace: inject("namespace"), taskQueue: randomUUID() };
const worker = await createWorker({
  ...temporal,
  agents: new URL("./agent.ts", import.meta.url),
  models: { default: model },
  tools: [researchTools({ searxng: `${site}/searx`, allow: [site] })],
  failover: "60s",
});
const running = worker.run();
const client = await connect({ ...temporal, timeout: "60s" });

afterAll(async () => {
  await client.close();
  worker.shutdown();
  await running;
});

describe("the agents", () => {
  const calls = (...list) => ({ text: "", calls: list });
  const search = (query) => ({ name: "search", args: { query } });
  const fetch = (path) => ({ name: "fetch", args: { url: site + path } });
  const note = (path) => ({ name: "note", args: { url: site + path, text: "A fact." } });
  const moon = { url: `${site}/moon`, title: "Moon & sea" };
  const enough = { text: "Enough." };

  async function play(agent, question, ...turns) {
    const id = randomUUID();
    const requests = [];
    scripts.set(id, { turns, requests });
    const output = await (await client.start(agent, { id, input: { question } })).result();
    const { messages } = requests.at(-1);
    const said = (role) => messages.filter((message) => message.role === role);
    return {
      ...output,
      requests,
      results: said("tool"),
      told: said("user")
        .map(({ content }) => content)
        .join("\n"),
    };
  }

  it("pass check", () => {
    expect([...check(research), ...check(survey)]).toEqual([]);
  });

  it("list a page once, however its URL is spelt or redirected", async () => {
    const reads = calls(fetch("/moon#top"), fetch("/moon?utm_source=feed"), fetch("/old"), note("/moon"));
    const { sources, results, cutShort } = await play(research, "Why?", calls(search("tides")), reads, enough);
    expect([sources, cutShort]).toEqual([[moon], false]);
    expect(JSON.parse(results[0].content)).toHaveLength(3);
    expect(JSON.parse(results[1].content).text).toBe("The Moon pulls the sea.");
    expect(results[4].content).toBe("Noted.");
  });

  it("give the model an error for a failed fetch, a made-up URL and a note on an unread page", async () => {
    const reads = calls(fetch("/gone"), fetch("/wind"), note("/gone"));
    const { sources, results } = await play(research, `What is on ${site}/gone?`, reads, enough);
    expect(sources).toEqual([]);
    expect(results).toMatchObject(
      ["HTTP 404", "Search for it", "Fetch the page"].map((why) => ({
        isError: true,
        content: expect.stringContaining(why),
      })),
    );
  });

  it("force a report at the step limit", async () => {
    const searches = Array.from({ length: MAX_CALLS }, (_, n) => search(`query ${n}`));
    const { report, cutShort, requests } = await play(research, "Why?", calls(...searches), { text: "Unknown." });
    expect([report, cutShort]).toEqual(["Unknown.", true]);
    expect(requests[1]).toMatchObject({ tools: [], system: expect.stringContaining("cut short") });
  });

  it("force a report from a model that repeats itself", async () => {
    const again = Array.from({ length: 4 }, () => calls(search("nothing")));
    expect(await play(research, "Why?", ...again)).toMatchObject({ report: "Nothing was found.", cutShort: true });
  });

  it("send back a report that cites a page never fetched, or none", async () => {
    const reports = [`See ${moon.url} and ${site}/wind.`, "Trust me.", `See ${moon.url}.`].map((text) => ({ text }));
    const gather = [calls(search("waves")), calls(fetch("/moon"), note("/moon")), enough];
    const { report, told } = await play(research, "Why?", ...gather, ...reports);
    expect(report).toBe(`See ${moon.url}.`);
    expect(told).toContain(`never fetched: ${site}/wind`);
    expect(told).toContain("cites nothing");
  });

  it("fan parts out to children, outlive one that fails, and check the merged citations", async () => {
    const split = calls({ name: "finish", args: { parts: ["Why tides?", "Broken?", "Why waves?"] } });
    const { report, sources, cutShort, told } = await play(survey, "The sea?", split, { text: `See ${site}/gone.` });
    expect([sources, cutShort]).toEqual([[moon, { url: `${site}/wind`, title: "Wind" }], true]);
    expect(told).toContain(`never fetched: ${site}/gone`);
    expect(report).toMatch(/Moon pulls[^]*Broken\?\n\nUnanswered[^]*Wind makes waves/);
  });

  it("fail when every part does", async () => {
    await expect(play(survey, "Broken?")).rejects.toThrow("every part failed");
  });
});
