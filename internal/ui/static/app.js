// Login, the choice of a service or host, and when to draw what.

import { eventsOf, forgetSession, hasSession, logIn, serverNow, watch } from './api.js';
import { drawDetail, drawEvents } from './detail.js';
import { byId, byName, clock, fill, wantsNoDaemons } from './dom.js';
import { clearMap, drawMap, fitMap, highlight } from './map.js';
import { drawOperations } from './operations.js';
import { drawHeader, drawLegend, drawProblems, drawServices } from './overview.js';
import { drawStorage } from './storage.js';

const themeKey = 'orchd.theme';
const themes = ['auto', 'light', 'dark'];

let fleet = null;
let contact = { state: 'lost', at: null };
let watching = new AbortController();
// eventsKey says what the list of events has been asked for.
let eventsKey = '';

const fragment = () => new URLSearchParams(location.hash.slice(1));
const choice = () => ({ service: fragment().get('service'), host: fragment().get('host') });

function draw() {
  drawHeader(fleet, contact.state);
  if (!fleet) return;
  drawProblems(fleet, serverNow());
  drawOperations(fleet.operations);
  drawStorage(fleet.storage);
  drawServices(fleet, choice().service);
  drawDetail(fleet, choice(), serverNow());
  refreshEvents();
}

function drawChoice() {
  if (!fleet) return;
  const { service, host } = choice();
  // Highlighting a service with no daemons would only dim the whole map.
  const daemonless = fleet.services.some((svc) => svc.name === service && wantsNoDaemons(svc));
  highlight({ service: daemonless ? null : service, host }, byId('find').value.trim());
  draw();
}

async function refreshEvents() {
  const { service, host } = choice();
  const key = JSON.stringify([service, host, fleet.events.at(-1)?.seq]);
  if (key === eventsKey) return;
  eventsKey = key;
  if (!service && !host) return drawEvents(fleet.events);
  try {
    const events = await (service ? eventsOf('service', service) : eventsOf('host', host));
    if (key === eventsKey) drawEvents(events);
  } catch {
    // The banner tells of a lost server. This has the next drawing ask again.
    if (key === eventsKey) eventsKey = '';
  }
}

function setContact(state, warning) {
  contact = { state, at: state === 'lost' ? contact.at : serverNow() };
  byId('fleet').dataset.contact = state;
  byId('banner').textContent = warning;
  byId('banner').hidden = !warning;
}

function onAnswer(map, staleServer) {
  if (staleServer) setContact('stale', `There is no leader. This is the copy that ${staleServer} has, which may be out of date. No host is being observed.`);
  else setContact('live', '');
  if (!map) return draw();
  fleet = map;
  fleet.storage ??= [];
  fleet.racks.sort(byName).forEach((rack) => rack.hosts.sort(byName));
  drawMap(fleet.racks, fleet.storage);
  drawChoice();
  fitMap();
}

function onLoss(why) {
  setContact('lost', `Lost the servers: ${why}. ${contact.at ? `This is how things stood at ${clock(contact.at)}. ` : ''}Trying again.`);
  draw();
}

function showLogin(why) {
  watching.abort();
  fleet = null;
  contact = { state: 'lost', at: null };
  eventsKey = '';
  clearMap();
  for (const id of ['verdict', 'totals', 'problems', 'storage', 'services', 'detail', 'events']) fill(byId(id));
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
// Ages have to be drawn again even while nothing changes.
setInterval(() => fleet && draw(), 5000);

setTheme(localStorage.getItem(themeKey) ?? themes[0]);
drawLegend();
enter(takeSecret());
