// The only way in which data becomes part of the page: as text nodes and properties, never as markup.

export const byId = (id) => document.getElementById(id);

// el leaves out children that are empty or false, so that a condition can stand in their place.
export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat().filter(Boolean));
  return node;
}

// link chooses a service, a host, a daemon or an operation.
export function link(kind, name, className, ...children) {
  const node = el('a', className, ...children);
  node.href = '#' + new URLSearchParams({ [kind]: name });
  return node;
}

// fill leaves a node alone if it would not change, which keeps the focus and any selected text.
export function fill(node, ...children) {
  const fresh = el('div', '', ...children).childNodes;
  const old = node.childNodes;
  [...fresh].forEach((child, i) => {
    if (!old[i]) node.append(child.cloneNode(true));
    else if (!old[i].isEqualNode(child)) old[i].replaceWith(child.cloneNode(true));
  });
  while (old.length > fresh.length) node.lastChild.remove();
}

// Each tone has a colour and a shape of its own, in theme.css.
const tones = {
  Running: 'good', Completed: 'good', online: 'good',
  New: 'busy', Creating: 'busy', Updating: 'busy', draining: 'busy',
  Pending: 'warn', Degraded: 'warn', Unknown: 'warn', unknown: 'warn',
  Failed: 'bad', offline: 'bad', error: 'bad',
  Stopped: 'idle', maintenance: 'idle', cordoned: 'idle',
  Removing: 'going', Deleting: 'going',
};

export const toneOf = (state) => tones[state] ?? 'warn';

export const mark = (state) => el('span', `mark ${toneOf(state)}`, state);

export function meter(value, max) {
  return Object.assign(el('progress'), { max: Math.max(max, 1), value });
}

export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

// size is as orchctl has it: in the largest binary unit of which there is one or more.
export function size(bytes) {
  const units = 'BKMGTP';
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  const amount = bytes / 1024 ** unit;
  return amount.toFixed(amount < 10 && unit > 0 ? 1 : 0) + units[unit];
}

// A service may stand for something other than daemons, or have been scaled to 0. Either way it lacks none.
export const wantsNoDaemons = (svc) => svc.wanted === 0 && svc.ready === 0 && svc.state === 'Running';

// A host in maintenance may well be off, and that is no fault.
export function hostState(host) {
  return host.status === 'maintenance' || host.reach === 'online' ? host.status ?? host.reach : host.reach;
}

export function age(time, now) {
  const seconds = Math.max(now - Date.parse(time), 0) / 1000;
  if (seconds < 120) return `${Math.floor(seconds)}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  if (seconds < 172800) return `${Math.floor(seconds / 3600)}h`;
  return `${Math.floor(seconds / 86400)}d`;
}

export function clock(time) {
  const at = new Date(time);
  const today = at.toDateString() === new Date().toDateString();
  return today ? at.toLocaleTimeString('en-GB') : at.toLocaleString('en-GB', { day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' });
}

// byName puts h2 before h10.
const collator = new Intl.Collator('en', { numeric: true });
export const byName = (a, b) => collator.compare(a.name, b.name);
