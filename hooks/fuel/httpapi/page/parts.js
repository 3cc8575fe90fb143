// The pieces that the views share. Text only ever becomes a text node.

/**
 * @import {Plugin, Setting, Value} from './api.js'
 * @typedef {Node|string|false|undefined} Child
 */

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>|string} properties or the class alone
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), typeof properties === 'string' ? {className: properties} : properties);
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

/** @param {string} status @returns {HTMLElement} */
export function badge(status) {
  const words = status.replaceAll('_', ' ');
  return el('span', `badge ${status}`, words[0].toUpperCase() + words.slice(1));
}

/** @param {string} href @param {string} text @param {boolean} current @returns {HTMLElement} */
export function link(href, text, current) {
  return el('a', {href, ariaCurrent: current ? 'page' : null}, text);
}

/** @param {[string, Child][]} pairs @returns {HTMLElement} */
export function facts(pairs) {
  return el('dl', '', ...pairs.filter(([, value]) => value).map(([name, value]) => el('div', '', el('dt', '', name), el('dd', '', value))));
}

/** @param {Plugin} plugin @param {...Child} actions @returns {HTMLElement} */
export function pluginCard(plugin, ...actions) {
  const homepage = /^https?:\/\//.test(plugin.homepage) ? el('a', {href: plugin.homepage, rel: 'noreferrer'}, plugin.homepage.split('/')[2]) : plugin.homepage;
  return el('article', {className: 'card', id: `plugin-${plugin.id}`},
    el('div', 'row', el('h2', '', plugin.title), el('span', 'quiet', `${plugin.name} ${plugin.version}`), plugin.status && badge(plugin.status), el('div', 'row end', ...actions)),
    el('p', '', plugin.description),
    plugin.reason && el('p', 'quiet', `Reason: ${plugin.reason}`),
    facts([
      ['Version', plugin.version], ['Authors', plugin.authors.join(', ')], ['Licenses', plugin.licenses.join(', ')],
      ['Releases', plugin.releases.map((r) => `${r.os} ${r.version}`).join(', ')], ['Groups', plugin.groups.join(', ')], ['Homepage', homepage],
      ['After deployment', plugin.installable_after_deployment ? 'Can be added' : 'Cannot be added'],
    ]));
}

/**
 * Only what the operator changes is put in changes, so that passwords keep their values.
 * @param {Setting} setting @param {Value} value @param {Record<string, Value>} changes @returns {HTMLElement}
 */
export function settingField(setting, value, changes) {
  const {name, type} = setting;
  const secret = type === 'password' || setting.generated;
  const text = secret ? '' : String(value ?? '');
  let input;
  if (setting.choices) {
    // An unquoted yes or no among the choices is a boolean as a value.
    const spellings = {true: /^(true|yes|on|1)$/i, false: /^(false|no|off|0)$/i};
    /** @param {string} choice @returns {boolean} */
    const chosen = (choice) => typeof value === 'boolean' ? spellings[`${value}`].test(choice) : choice === text;
    input = el('select', {name}, ...setting.choices.map((choice) => el('option', {selected: chosen(choice)}, choice)));
  } else if (type === 'textarea' || type === 'file') {
    input = el('textarea', {name, value: text});
  } else {
    input = el('input', {name, type: secret ? 'password' : type === 'checkbox' ? type : 'text', value: text, checked: value === true, placeholder: secret ? 'unchanged' : ''});
  }
  input.oninput = () => { changes[name] = type === 'checkbox' && 'checked' in input ? input.checked : input.value; };
  return el('label', '', el('strong', '', setting.label || name), input, setting.description && el('small', 'quiet', setting.description));
}
