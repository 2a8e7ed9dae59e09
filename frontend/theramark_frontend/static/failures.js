// Why a request got no answer, in words for the user.
const UNREACHABLE = "Theramark does not answer. Check that it is still running.";
const TOO_LONG = "That is more than this server accepts in one request. Shorten the list or split the file.";
// No connection, or a proxy with nothing behind it.
const AWAY = [0, 502, 503, 504];
const TOO_MUCH = [413, 414, 431];

export const RETRY_MS = 2000;

/** One that `passes` may end by itself, or by a log-in elsewhere, so asking again is worthwhile. */
export class Failure extends Error {
  constructor(message, { passes = false, needsLogIn = false } = {}) {
    super(message);
    Object.assign(this, { passes, needsLogIn });
  }
}

export const loggedOut = () => new Failure("Your log-in has ended.", { passes: true, needsLogIn: true });

export const parsePage = (text) => new DOMParser().parseFromString(text, "text/html");

/** What Theramark said, in JSON or on its error page. A proxy's own page says nothing of use. */
function causeIn(text) {
  try {
    const { detail } = JSON.parse(text);
    return typeof detail === "string" ? detail : undefined;
  } catch {
    return parsePage(text).querySelector("[data-error]")?.textContent;
  }
}

/** Status 0 stands for no answer at all. */
export function failureOf(status, text = "") {
  if (status === 401 && "account" in document.body.dataset) return loggedOut();
  const cause = causeIn(text);
  if (AWAY.includes(status)) return new Failure(cause ?? UNREACHABLE, { passes: true });
  if (TOO_MUCH.includes(status)) return new Failure(cause ?? TOO_LONG);
  const strange = `The answer (status ${status}) was not Theramark’s. Reload the page.`;
  return new Failure(cause ?? strange, { passes: status === 401 });
}

/** The log-in page leads back here. */
export const logInAddress = () => `/login?${new URLSearchParams({ next: location.pathname + location.search })}`;

/** The failure's text and its way out, as the children of an element. */
export function describe({ message, needsLogIn }) {
  if (!needsLogIn) return [message];
  return [`${message} `, Object.assign(document.createElement("a"), { href: logInAddress(), textContent: "Log in again" })];
}
