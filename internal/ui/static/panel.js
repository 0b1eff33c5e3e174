// The parts that the side panel's views are made of.

import { el, link, mark, meter, size, toneOf } from './dom.js';

export const section = (title, ...children) => el('section', '', el('h2', '', title), ...children);
export const bar = (label, value, max, figure) => el('div', 'bar', el('span', '', label), meter(value, max), el('span', 'figure', figure));
export const lines = (className, texts) => texts.map((text) => el('p', className, text));

// row is a name with a few words on its right, and a reason below if there is one.
export const row = (name, note, reason) => el('div', 'daemon', name, el('small', '', note), reason && el('p', '', reason));

export function title(name, state, ...facts) {
  const close = el('a', 'close', '×');
  close.href = '#';
  close.ariaLabel = 'Close';
  return [el('h3', '', name, close), el('p', 'facts', state && mark(state), facts.filter(Boolean).map((fact) => el('span', '', fact)))];
}

// fetched draws an extra once it has arrived, or says why it has not.
export function fetched(heading, extra, draw) {
  if (extra?.value) return section(heading, ...draw(extra.value));
  return section(heading, el('p', 'empty', extra?.error ?? 'Loading…'));
}

export const usage = (daemon) => `${(100 * daemon.cpu).toFixed(1)}% CPU, ${size(daemon.memory)}`;

// daemonList has those that are not running first. noteOn may add a word about each.
export function daemonList(daemons, most, noteOn = () => '') {
  const running = (daemon) => daemon.state === 'Running';
  const sorted = daemons.toSorted((a, b) => running(a) - running(b) || a.service.localeCompare(b.service) || a.ordinal - b.ordinal);
  const rows = sorted.slice(0, most).map((daemon) => row(
    link('daemon', daemon.name, `mark ${toneOf(daemon.state)}`, daemon.name),
    [noteOn(daemon), daemon.role, daemon.state].filter(Boolean).join(', '), !running(daemon) && daemon.reason));
  const more = daemons.length - rows.length;
  return section('Daemons', rows, more > 0 && el('p', 'empty', `and ${more} more`), rows.length === 0 && el('p', 'empty', 'None'));
}
