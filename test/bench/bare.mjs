// The baseline: the least that any Node program must do for a feature. It parses the JSON files and sends the requests
// that the feature did, and it signs, checks and plans nothing. It runs as a command, and as a function.
import { readFileSync } from 'node:fs';
import { request } from 'node:http';

const AT_ONCE = 10;

function send({ url, method, headers, body }) {
  return new Promise((resolve, reject) => {
    const read = (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (chunk) => (text += chunk));
      response.on('end', () => resolve(text.startsWith('{') && JSON.parse(text)));
    };
    request(url, { method, headers }, read).on('error', reject).end(body);
  });
}

export async function handler({ files = [], requests = [] }) {
  for (const file of files) JSON.parse(readFileSync(file, 'utf8'));
  const waiting = requests.values();
  const sendEach = async () => {
    for (const one of waiting) await send(one);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sendEach));
}

if (process.argv[1] === import.meta.filename) await handler(JSON.parse(readFileSync(process.argv[2], 'utf8')));
