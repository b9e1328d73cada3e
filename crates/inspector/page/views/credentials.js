// The dialog for credentials and extensions, with a field for each scheme in the card.

import { session } from '../agent/session.js';
import { problem } from '../content/widgets.js';
import { fill, find, h } from '../dom.js';

/** For a card that names no scheme, or cannot be read without credentials. @type {Record<string, SecurityScheme>} */
const USUAL = { bearer: { httpAuthSecurityScheme: { scheme: 'bearer' } } };

/** @typedef {{name: string, scheme: SecurityScheme, input: HTMLInputElement}} Field */

/** @param {SecurityScheme} scheme */
export function describeScheme({ apiKeySecurityScheme: key, httpAuthSecurityScheme: http, ...other }) {
  if (key) return `API key in the ${key.location} ${key.name}`;
  if (http) return isBasic({ httpAuthSecurityScheme: http }) ? 'Name and password' : `${capital(http.scheme)} token`;
  if (other.mtlsSecurityScheme) return 'Client certificate';
  return other.openIdConnectSecurityScheme ? 'OpenID Connect token' : 'OAuth 2 token';
}

/** @param {SecurityScheme} scheme */
const isBasic = (scheme) => scheme.httpAuthSecurityScheme?.scheme?.toLowerCase() === 'basic';

const capital = (word = 'bearer') => word.charAt(0).toUpperCase() + word.slice(1);

export function startCredentials() {
  const dialog = find('dialog', 'credentials');
  const opener = find('button', 'open-credentials');
  const trouble = find('div', 'credentials-trouble');
  /** @type {Field[]} */
  let fields = [];
  /** @type {HTMLInputElement[]} */
  let extensions = [];

  session.onCard(() => {
    // What was typed outlives a card that no longer names its scheme.
    const typed = fields.filter(({ input }) => input.value);
    const schemes = Object.entries(session.card.securitySchemes ?? USUAL);
    const fresh = schemes.filter(
      ([name, scheme]) => !scheme.mtlsSecurityScheme && !typed.some((old) => old.name === name),
    );
    fields = [...typed, ...fresh.map(([name, scheme]) => ({ name, scheme, input: secretInput(scheme) }))];
    fields.sort((one, other) => one.name.localeCompare(other.name));
    fill(
      find('div', 'schemes'),
      fields.map(({ scheme, input }) => h('label', 'field', describeScheme(scheme), input)),
    );

    extensions = (session.card.capabilities?.extensions ?? []).map(({ uri = '', required = false }) => {
      const checked = extensions.find((old) => old.value === uri)?.checked ?? required;
      return h('input', { type: 'checkbox', value: uri, checked });
    });
    const boxes = extensions.map((box) => h('label', '', box, h('span', 'id', box.value)));
    fill(find('div', 'extensions'), boxes.length > 0 && h('fieldset', '', h('legend', '', 'Extensions'), boxes));
    use();
  });

  /** Says whether what was typed can be sent. */
  function use() {
    try {
      const credentials = gather(fields, find('textarea', 'headers').value);
      opener.classList.toggle('set', credentials.headers.length + Object.keys(credentials.keys).length > 0);
      const uris = extensions.filter((box) => box.checked).map((box) => box.value);
      if (uris.length) credentials.headers.push(['a2a-extensions', uris.join(',')]);
      if (!credentials.headers.every(([name, value]) => /^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[ -~]*$/.test(value))) {
        throw new SyntaxError('a header is written as Name: value, in ASCII');
      }
      session.credentials = credentials;
      fill(trouble);
      return true;
    } catch (error) {
      fill(trouble, problem(error));
      return false;
    }
  }

  opener.onclick = () => dialog.showModal();
  find('button', 'close-credentials').onclick = () => dialog.close();
  find('form', 'credentials-form').onsubmit = (event) => {
    event.preventDefault();
    if (!use()) return;
    dialog.close();
    session.fetchCard();
  };
}

/** @param {SecurityScheme} scheme */
const secretInput = (scheme) =>
  h('input', { type: 'password', autocomplete: 'off', placeholder: isBasic(scheme) ? 'name:password' : '' });

/** @param {Field[]} fields @param {string} lines */
function gather(fields, lines) {
  /** @type {Credentials} */
  const { headers, keys } = { headers: [], keys: {} };
  for (const { name, scheme, input } of fields) {
    const [secret, key] = [input.value.trim(), scheme.apiKeySecurityScheme];
    if (!secret) continue;
    if (key && /^(query|cookie)$/i.test(key.location ?? '')) keys[name] = secret;
    else if (key) headers.push([key.name ?? '', secret]);
    else if (isBasic(scheme))
      headers.push(['authorization', `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(secret)))}`]);
    else headers.push(['authorization', `${capital(scheme.httpAuthSecurityScheme?.scheme)} ${secret}`]);
  }
  for (const line of lines.split('\n').filter((each) => each.trim())) {
    const colon = line.indexOf(':');
    headers.push([line.slice(0, Math.max(colon, 0)).trim(), line.slice(colon + 1).trim()]);
  }
  return { headers, keys };
}
