// A recorded call as a shell command. Each secret, which the record never has, becomes a variable.

const SECRET = '(secret)';
/** Headers that the tool writes itself. */
const IMPLIED = ['content-length', 'te', 'grpc-timeout'];

/** @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** @param {string} name */
const variable = (name) =>
  `"$${name
    .toUpperCase()
    .replace(/[^A-Z0-9]/g, '_')
    .replace(/^(?=\d)/, '_')}"`;

/** @param {HeaderList} headers */
function headerFlags(headers) {
  const written = headers.filter(([name]) => !IMPLIED.includes(name));
  return written.map(
    ([name, value]) => `-H ${value === SECRET ? quoted(`${name}: `) + variable(name) : quoted(`${name}: ${value}`)}`,
  );
}

/** @param {string} url */
function address(url) {
  const pieces = url.split(/([^?&=]+)=\(secret\)/);
  return pieces
    .map((piece, place) => (place % 2 ? quoted(`${piece}=`) + variable(piece) : piece && quoted(piece)))
    .join('');
}

/** @param {WireRequest} request */
export function asCurl({ method, url, headers, body }) {
  const data = body ? [`--data-raw ${quoted(body)}`] : [];
  return [`curl -gN -X ${method} ${address(url)}`, ...headerFlags(headers), ...data].join(' \\\n  ');
}

/**
 * curl cannot write protobuf. grpcurl can, for a server with reflection.
 * @param {WireRequest} request
 * @param {object} params
 */
export function asGrpcurl({ url, headers }, params) {
  const { protocol, hostname, port, pathname } = new URL(url);
  const isPlain = protocol === 'http:';
  const target = `${quoted(`${hostname}:${port || (isPlain ? 80 : 443)}`)} ${quoted(pathname.slice(1))}`;
  const flags = headerFlags(headers.filter(([name]) => name !== 'content-type'));
  return [isPlain ? 'grpcurl -plaintext' : 'grpcurl', ...flags, `-d ${quoted(JSON.stringify(params))}`, target].join(
    ' \\\n  ',
  );
}
