import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';

const PREFIX = '/k8s/clusters/local';

export interface Answer {
  /** `hang` never answers, and `reset` drops the connection. */
  status: number | 'hang' | 'reset';
  /** Text is sent as it is, anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  /** Let only requests with this method have the answer. */
  method?: string;
  /** Pass the request on first, so that a write is stored although its reply is lost. */
  forward?: boolean;
}

function answerWith({ status, body = '', headers }: Answer, response: ServerResponse) {
  if (status === 'hang') return;
  if (status === 'reset') return void response.destroy();
  const isText = typeof body === 'string';
  const type = isText ? (body.startsWith('<') ? 'text/html' : 'text/plain') : 'application/json';
  response.writeHead(status, { 'content-type': type, ...headers }).end(isText ? body : JSON.stringify(body));
}

/** Stands where Rancher's server does: in front of the management cluster's API, under a prefix. */
export async function startProxy(target: string, tls: { cert: string; key: string }) {
  const agent = new Agent({ keepAlive: true, ca: tls.cert });
  const answers: Answer[] = [];
  const requests: { method: string; path: string }[] = [];
  let connections = 0;

  function forward(incoming: IncomingMessage, response: ServerResponse, onReply: (reply: IncomingMessage) => void) {
    const { method, headers, url = '' } = incoming;
    const outgoing = request(`${target}${url.slice(PREFIX.length)}`, { method, headers, agent }, onReply);
    response.on('close', () => response.writableEnded || outgoing.destroy());
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  }

  const server = createServer(tls, (incoming, response) => {
    const { method = '', url: path = '' } = incoming;
    requests.push({ method, path });
    const index = answers.findIndex((answer) => (answer.method ?? method) === method);
    const [answer] = index < 0 ? [] : answers.splice(index, 1);
    if (answer && !answer.forward) return answerWith(answer, response);
    if (!path.startsWith(`${PREFIX}/`)) return answerWith({ status: 404, body: '404 page not found' }, response);
    forward(incoming, response, (reply) => {
      if (answer) reply.resume().on('end', () => answerWith(answer, response));
      else reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
    });
  });
  server.on('secureConnection', () => connections++).listen(0, '127.0.0.1');
  await once(server, 'listening');

  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Every request so far, oldest first. */
    requests,
    connections: () => connections,
    /** Gives the next `count` requests this answer in place of the API server's. */
    answerNext: (count: number, answer: Answer) => void answers.push(...Array<Answer>(count).fill(answer)),
    dropConnections: () => server.closeAllConnections(),
    clearAnswers: () => void answers.splice(0),
    stop: async () => {
      server.close().closeAllConnections();
      agent.destroy();
      await once(server, 'close');
    },
  };
}
