// The session, and the requests that use it.

const sessionKey = 'orchd.session';
// A server answers a poll within 10 s, so one that takes this long is lost.
const answerWait = 16000;
const retryPause = 1500;

// Refused means that the credential is no good, so that trying again is of no use.
export class Refused extends Error {}

let skew = 0;

// serverNow is for ages: the clock of a screen on a wall is often wrong.
export const serverNow = () => Date.now() + skew;

export const hasSession = () => localStorage.getItem(sessionKey) !== null;

export const forgetSession = () => localStorage.removeItem(sessionKey);

async function request(path, { secret = localStorage.getItem(sessionKey), method = 'GET', headers = {}, signal }) {
  const timeout = AbortSignal.timeout(answerWait);
  const response = await fetch(path, {
    method, cache: 'no-store', headers: { ...headers, Authorization: `Bearer ${secret}` },
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  }).catch(() => { throw new Error(`${location.host} does not answer`); });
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
  const response = await request('/v1/ui/sessions', { secret, method: 'POST' });
  localStorage.setItem(sessionKey, (await response.json()).secret);
}

export async function eventsOf(kind, name) {
  const response = await request('/v1/events?' + new URLSearchParams({ [kind]: name, last: 40, stale: true }), {});
  return response.json();
}

// watch follows the map until the signal ends or the session is refused, which it throws.
// onAnswer gets null for a map that has not changed, and the server's name if that has no leader.
export async function watch(signal, onAnswer, onLoss) {
  let tag = '';
  let live = false;
  while (!signal.aborted) {
    try {
      const response = await request(`/v1/map?stale=true&wait=${live}`, { signal, headers: tag ? { 'If-None-Match': tag } : {} });
      const map = response.status === 304 ? null : await response.json();
      const staleServer = response.headers.get('Orchd-Stale');
      tag = response.headers.get('ETag');
      live = !staleServer;
      onAnswer(map, staleServer);
    } catch (error) {
      if (error instanceof Refused) throw error;
      live = false;
      if (!signal.aborted) onLoss(error.message);
    }
    if (!live) await new Promise((resume) => setTimeout(resume, retryPause));
  }
}
