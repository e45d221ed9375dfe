// `client.cjs BASE_URL EDITION,HOST,PORT...` prints what mcstatus.io's own client finds.
const { statusJava, statusBedrock } = require("node-mcstatus");

const [base, ...questions] = process.argv.slice(2);

async function ask(question) {
  const [edition, host, port] = question.split(",");
  const call = edition === "java" ? statusJava : statusBedrock;
  const status = await call(host, Number(port), { baseURL: `${base}/v2` });
  return status.online && [status.motd.clean, status.players.online];
}

Promise.all(questions.map(ask)).then((found) => console.log(JSON.stringify(found)));
