// Login, the choice of what the side panel shows, and when to draw what.

import { forgetSession, hasSession, logIn, otherOrigins, otherServer, serverNow, watch } from './api.js';
import { drawDetail, drawEvents, views } from './detail.js';
import { byId, byName, clock, el, fill, wantsNoDaemons } from './dom.js';
import { extrasOf, refreshExtras } from './extras.js';
import { clearMap, drawMap, fitMap, highlight } from './map.js';
import { drawOperations } from './operations.js';
import { drawHeader, drawLegend, drawProblems, drawServices } from './overview.js';
import { drawStorage } from './storage.js';

const themeKey = 'orchd.theme';
const themes = ['auto', 'light', 'dark'];

let fleet = null;
let contact = { state: 'lost', at: null };
let watching = new AbortController();

const fragment = () => new URLSearchParams(location.hash.slice(1));

// choice has no kind if nothing is chosen.
function choice() {
  const kind = Object.keys(views).find((key) => fragment().has(key));
  return kind ? { kind, name: fragment().get(kind) } : {};
}

const chosen = (kind) => (choice().kind === kind ? choice().name : null);

function draw() {
  drawHeader(fleet, contact.state, otherServer());
  if (!fleet) return;
  drawProblems(fleet, serverNow());
  drawOperations(fleet.operations);
  drawStorage(fleet.storage);
  drawServices(fleet, chosen('service'));
  drawPanel();
  if (contact.state !== 'lost') refreshExtras(fleet, choice(), drawPanel);
}

function drawPanel() {
  if (!fleet) return;
  const extras = extrasOf(choice());
  const hasOwnEvents = choice().kind && choice().kind !== 'operation';
  drawDetail(fleet, choice(), extras, serverNow());
  drawEvents(hasOwnEvents ? extras.events?.value ?? [] : fleet.events);
}

function drawChoice() {
  if (!fleet) return;
  const service = chosen('service');
  // Highlighting a service with no daemons would only dim the whole map.
  const daemonless = fleet.services.some((svc) => svc.name === service && wantsNoDaemons(svc));
  highlight({ service: daemonless ? null : service, host: chosen('host') }, byId('find').value.trim());
  draw();
}

function setContact(state, ...warning) {
  contact = { state, at: state === 'lost' ? contact.at : serverNow() };
  byId('fleet').dataset.contact = state;
  fill(byId('banner'), ...warning);
  byId('banner').hidden = warning.length === 0;
}

function onAnswer(map, staleServer) {
  if (staleServer) setContact('stale', `There is no leader. This is the copy that ${staleServer} has, which may be out of date. No host is being observed.`);
  else setContact('live');
  if (!map) return draw();
  fleet = map;
  fleet.storage ??= [];
  fleet.racks.sort(byName).forEach((rack) => rack.hosts.sort(byName));
  drawMap(fleet.racks, fleet.storage);
  drawChoice();
  fitMap();
}

function onLoss(why) {
  // A browser that does not trust the cluster's CA reaches another server only once its certificate has been accepted there.
  const links = otherOrigins().map((origin) => [' ', Object.assign(el('a', 'link', new URL(origin).host), { href: `${origin}/ui/`, target: '_blank' })]);
  setContact('lost', `Lost the servers: ${why}. ${contact.at ? `This is how things stood at ${clock(contact.at)}. ` : ''}Trying again.`,
    links.length > 0 && ' If one of these is up, open it and accept its certificate:', ...links);
  draw();
}

function showLogin(why) {
  watching.abort();
  fleet = null;
  contact = { state: 'lost', at: null };
  extrasOf({});
  clearMap();
  for (const id of ['verdict', 'totals', 'problems', 'operations', 'storage', 'services', 'detail', 'events']) fill(byId(id));
  document.title = 'orchd';
  byId('fleet').hidden = true;
  byId('login').hidden = false;
  byId('refusal').textContent = why;
  byId('token').focus();
}

// enter goes on with the session that there is, if the secret is missing or no good: a wall may reopen an old link.
async function enter(secret) {
  try {
    if (secret) await logIn(secret);
  } catch (error) {
    if (!hasSession()) return showLogin(error.message);
  }
  if (!hasSession()) return showLogin('');
  watching.abort();
  watching = new AbortController();
  byId('login').hidden = true;
  byId('fleet').hidden = false;
  try {
    await watch(watching.signal, onAnswer, onLoss);
  } catch (refusal) {
    forgetSession();
    showLogin(refusal.message);
  }
}

// takeSecret removes a link's secret from the address bar.
function takeSecret() {
  const secret = fragment().get('login');
  if (secret !== null) history.replaceState(null, '', location.pathname);
  return secret;
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId('theme').textContent = `Theme: ${theme}`;
}

byId('theme').addEventListener('click', () => {
  const next = themes[(themes.indexOf(document.documentElement.dataset.theme) + 1) % themes.length];
  localStorage.setItem(themeKey, next);
  setTheme(next);
});
byId('login').addEventListener('submit', (event) => {
  event.preventDefault();
  enter(byId('token').value.trim());
  byId('token').value = '';
});
byId('logout').addEventListener('click', () => {
  forgetSession();
  showLogin('');
});
byId('find').addEventListener('input', drawChoice);
byId('find').addEventListener('keydown', (event) => {
  if (event.key === 'Enter') document.querySelector('.host.found .name')?.click();
});
addEventListener('keydown', (event) => {
  if (event.key === 'Escape') location.hash = '';
});
addEventListener('hashchange', () => {
  const secret = takeSecret();
  if (secret) enter(secret);
  drawChoice();
});
// Ages, logs and the use of hosts change even while the map does not.
setInterval(() => fleet && draw(), 5000);

setTheme(localStorage.getItem(themeKey) ?? themes[0]);
drawLegend();
enter(takeSecret());
