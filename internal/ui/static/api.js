// The session, and the requests that use it.

const sessionKey = 'orchd.session';
// A server answers a poll within 10 s, so one that takes this long is lost.
const answerWait = 16000;
// Any other is asked not to wait for news.
const otherWait = 4000;
const retryPause = 1500;

// Refused means that the credential is no good, so that trying again is of no use.
export class Refused extends Error {}

let skew = 0;
// server is the one that answered last, and servers all that the last map has named, as origins.
let server = location.origin;
let servers = [];

// serverNow is for ages: the clock of a screen on a wall is often wrong.
export const serverNow = () => Date.now() + skew;

// otherServer names the server that answers in place of the page's own, or is empty.
export const otherServer = () => (server === location.origin ? '' : new URL(server).host);

export const otherOrigins = () => servers.filter((origin) => origin !== location.origin);

export const hasSession = () => localStorage.getItem(sessionKey) !== null;

export function forgetSession() {
  localStorage.removeItem(sessionKey);
  server = location.origin;
  servers = [];
}

async function request(path, { origin = server, secret = localStorage.getItem(sessionKey), method = 'GET', headers = {}, signal, wait = answerWait }) {
  const timeout = AbortSignal.timeout(wait);
  const response = await fetch(origin + path, {
    method, cache: 'no-store', headers: { ...headers, Authorization: `Bearer ${secret}` },
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  }).catch(() => { throw new Error(`${new URL(origin).host} does not answer`); });
  if (response.status >= 400) {
    const problem = await response.json().catch(() => ({}));
    const Kind = response.status === 401 || response.status === 403 ? Refused : Error;
    throw new Kind(problem.detail ?? `the server answered ${response.status}`);
  }
  // The header has whole seconds, so a smaller difference is noise.
  const ahead = Date.parse(response.headers.get('Date')) - Date.now();
  skew = Math.abs(ahead) > 2000 ? ahead : 0;
  return response;
}

// logIn trades a link's secret or a token for a session. Only the session is kept.
export async function logIn(secret) {
  if (!/^[!-~]+$/.test(secret)) throw new Refused('that is not a token');
  const response = await request('/v1/ui/sessions', { origin: location.origin, secret, method: 'POST' });
  localStorage.setItem(sessionKey, (await response.json()).secret);
}

// read returns what is at /v1/ and the parts of the path.
export async function read(parts, query = {}) {
  const response = await request(`/v1/${parts.map(encodeURIComponent).join('/')}?${new URLSearchParams({ ...query, stale: true })}`, {});
  return response.json();
}

async function askForMap(origin, { signal, tag, live }) {
  const response = await request(`/v1/map?stale=true&wait=${live}`, {
    origin, signal, headers: tag ? { 'If-None-Match': tag } : {}, wait: origin === server ? answerWait : otherWait,
  });
  const map = response.status === 304 ? null : await response.json();
  return { origin, map, tag: response.headers.get('ETag'), staleServer: response.headers.get('Orchd-Stale') };
}

// findMap asks the server that answered last, and then the others, until one has a leader. If none has, a stale answer will do.
async function findMap(options) {
  let stale = null;
  let firstError = null;
  for (const origin of new Set([server, location.origin, ...servers])) {
    try {
      const answer = await askForMap(origin, { ...options, live: options.live && origin === server });
      if (!answer.staleServer) return answer;
      stale ??= answer;
    } catch (error) {
      if (error instanceof Refused) throw error;
      firstError ??= error;
    }
  }
  if (stale) return stale;
  throw firstError;
}

// watch follows the map until the signal ends or the session is refused, which it throws.
// onAnswer gets null for a map that has not changed, and the server's name if that has no leader.
export async function watch(signal, onAnswer, onLoss) {
  let tag = '';
  let live = false;
  while (!signal.aborted) {
    try {
      const answer = await findMap({ signal, tag, live });
      server = answer.origin;
      tag = answer.tag;
      live = !answer.staleServer;
      if (answer.map) servers = answer.map.cluster.servers.filter(({ address }) => address).map(({ address }) => `https://${address}`);
      onAnswer(answer.map, answer.staleServer);
    } catch (error) {
      if (error instanceof Refused) throw error;
      live = false;
      if (!signal.aborted) onLoss(error.message);
    }
    if (!live) await new Promise((resume) => setTimeout(resume, retryPause));
  }
}
