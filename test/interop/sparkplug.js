// node sparkplug.js rebirth      prints a request for a rebirth, in hex
// node sparkplug.js read FILE    prints the messages of FILE, which has a line "TOPIC HEX" for each
'use strict';

const fs = require('fs');
const codec = require('sparkplug-payload').get('spBv1.0');
const born = new Map();

function describe(metric) {
  const alias = String(metric.alias);
  if (metric.name) born.set(alias, metric);

  const { name, type } = born.get(alias);
  const value = type === 'Int64' && metric.value !== null ? metric.value.toSigned() : metric.value;
  const time = Number(metric.timestamp) < 1.5e12 ? `@${metric.timestamp}` : '';
  const text = metric.isHistorical ? `(${value})` : `${value}`;
  return `${name}${metric.name ? `:${type}` : ''}=${text}${time}`;
}

// Data has no datatypes, as the specification advises, and this decoder finds a value by its
// datatype. So, like a host, take each from the birth.
function decode(bytes) {
  const { Payload } = require('sparkplug-payload/lib/sparkplugPayloadProto').org.eclipse.tahu.protobuf;
  const raw = Payload.decode(bytes);
  for (const metric of raw.metrics) {
    if (metric.name) born.set(`type ${metric.alias}`, metric.datatype);
    else metric.datatype = born.get(`type ${metric.alias}`);
  }
  return codec.decodePayload(Payload.encode(raw).finish());
}

if (process.argv[2] === 'rebirth') {
  const metrics = [{ name: 'Node Control/Rebirth', type: 'Boolean', value: true }];
  process.stdout.write(Buffer.from(codec.encodePayload({ timestamp: Date.now(), metrics })).toString('hex'));
} else {
  for (const line of fs.readFileSync(process.argv[3], 'utf8').trim().split('\n')) {
    const [topic, hex] = line.split(' ');
    const payload = decode(Buffer.from(hex, 'hex'));
    console.log([topic, String(payload.seq), ...payload.metrics.map(describe)].join(' '));
  }
}
