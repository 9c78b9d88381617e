// Keeps requests off private networks. The address is judged as each connection opens, so neither a redirect nor a name
// that resolves differently the second time gets round it.
import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { Agent, buildConnector } from "undici";

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** False for loopback, private, link-local, multicast and reserved addresses, however they are spelt. */
export function isPublic(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(GLOBAL_IPV6));
}

const refusal = (host: string) => new Error(`${host} is a private address, and is not among the allowed origins`);

const lookupPublic: LookupFunction = (hostname, options, done) => {
  lookup(hostname, { ...options, all: true }, (error, found) => {
    if (error) return done(error, "");
    const [first] = found;
    if (!first || !found.every(({ address }) => isPublic(address))) return done(refusal(hostname), "");
    return options.all ? done(null, found) : done(null, first.address, first.family);
  });
};

/** Connects to public addresses, and to the origins in `allow`, such as "http://wiki.internal:8080". */
export function guardedAgent(allow: readonly string[]): Agent {
  const allowed = new Set(allow.map((origin) => httpUrl(origin).origin));
  const anywhere = buildConnector({});
  const publicOnly = buildConnector({ lookup: lookupPublic });
  return new Agent({
    connect(options, done) {
      const { protocol, host, hostname } = options;
      if (allowed.has(`${protocol}//${host}`)) return anywhere(options, done);
      // A literal address is never looked up.
      if (isIP(hostname) && !isPublic(hostname)) return done(refusal(hostname), null);
      return publicOnly(options, done);
    },
  });
}

export function httpUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") throw new Error(`${text} is not an http or https URL`);
  return url;
}
