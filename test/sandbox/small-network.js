// Runs a command in a network of its own. Start it in new user, mount and network namespaces, with a folder to work in.
// Three names lead to a public, a private and a loopback address, on which ports 443 and 8080 answer with their number.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";

const [folder, program, ...args] = process.argv.slice(2);
const [hosts, key, certificate] = ["hosts", "key.pem", "certificate.pem"].map((name) => `${folder}/${name}`);
const run = (line) => execFileSync("sh", ["-ec", line], { stdio: "pipe" });

writeFileSync(hosts, "127.0.0.1 localhost inward.test\n203.0.113.7 web.test\n10.1.2.3 intranet.test\n");
run(
  `mount --bind ${hosts} /etc/hosts; ip link set lo up; ip address add 203.0.113.7 dev lo; ip address add 10.1.2.3 dev lo`,
);
run(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=web.test \
  -addext subjectAltName=DNS:web.test -keyout ${key} -out ${certificate}`);
const answer = ({ socket }, response) => response.end(String(socket.localPort));
const secure = createSecureServer({ key: readFileSync(key), cert: readFileSync(certificate) }, answer);
await Promise.all([once(secure.listen(443), "listening"), once(createServer(answer).listen(8080), "listening")]);

const env = { ...process.env, NODE_EXTRA_CA_CERTS: certificate, SSL_CERT_FILE: certificate };
const [code] = await once(spawn(program, args, { env, stdio: "inherit" }), "exit");
process.exit(code);
