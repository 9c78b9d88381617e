// Signs in, and shows the customer's page or the staff's.
import { useState, type MouseEvent } from "react";
import { createRoot } from "react-dom/client";
import type { Account } from "../sessions.js";
import { Claims } from "./claims.js";
import { post, request, session, useAttempt, useRepeat } from "./http.js";
import { Inbox } from "./inbox.js";
import { Empty, Problem } from "./parts.js";
import { useOpenClaim } from "./tab.js";

const area = location.pathname === "/staff" ? "staff" : "customer";
const SESSION = `/api/session/${area}`;

interface Who {
  account?: Account;
  accounts: Account[];
}

function App() {
  const [who, setWho] = useState<Who>();
  const [loads, setLoads] = useState(0);
  const open = useOpenClaim();
  const { error, attempt } = useAttempt();
  /** Nothing of one account stays on the page for the next. */
  function forget() {
    if (session.account) location.hash = "";
    sessionStorage.clear();
    session.account = undefined;
    setWho(undefined);
    setLoads((count) => count + 1);
  }
  const loadError = useRepeat(
    async (signal) => {
      const loaded = await request<Who>(SESSION, { signal });
      Object.assign(session, { account: loaded.account?.id, onLost: forget });
      setWho(loaded);
      return false;
    },
    [loads],
  );
  const account = who?.account;

  return (
    <div className={`page ${area} ${account && open ? "open" : ""}`} onClickCapture={ignoreSecondTap}>
      <header>
        <h1>
          {account?.shop ?? "Support"} {area === "staff" && <small>staff</small>}
        </h1>
        {account && (
          <button onClick={() => attempt(() => request(SESSION, { method: "DELETE" }).then(forget))}>Sign out</button>
        )}
      </header>
      <Problem error={error ?? loadError} />
      {account ? (
        area === "staff" ? (
          <Inbox open={open} />
        ) : (
          <Claims open={open} />
        )
      ) : who ? (
        <Empty>
          <h2>Sign in as {area === "staff" ? "staff" : "a customer"} of</h2>
          {who.accounts.map(({ id, shop }) => (
            <button key={id} className="primary" onClick={() => attempt(() => post(`${SESSION}/${id}`).then(forget))}>
              {shop}
            </button>
          ))}
          <p>These are sample accounts, with no password.</p>
          <a href={area === "staff" ? "/" : "/staff"} target="_blank">
            Open the {area === "staff" ? "customers'" : "staff's"} page
          </a>
        </Empty>
      ) : (
        <Empty>Loading…</Empty>
      )}
    </div>
  );
}

/** The second half of a double tap would press whatever the first has put in that place. */
function ignoreSecondTap(event: MouseEvent) {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}

const root = document.getElementById("root");
if (root) createRoot(root).render(<App />);
