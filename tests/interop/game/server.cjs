// node server.cjs VERSION [DELAY_SECONDS]: flying-squid, on the port in ./server.properties.
const fs = require('fs')

const [version, delay = 0] = process.argv.slice(2)
const port = Number(/server-port=(\d+)/.exec(fs.readFileSync('server.properties', 'utf8'))[1])
fs.appendFileSync('events.log', `started ${process.pid}\n`)
// No failed test may leave a game behind for long.
setTimeout(() => process.exit(1), 240_000).unref()

setTimeout(() => {
  const server = require('flying-squid').createMCServer({
    ...require('flying-squid/config/default-settings.json'),
    host: '127.0.0.1',
    port,
    version,
    'online-mode': false,
    logging: false,
    worldFolder: 'world',
    'view-distance': 2,
    generation: { name: 'superflat', options: {} },
    // flying-squid gives a status before it takes logins, and on a busy machine long before.
    beforePing: (status, client, answer) => server.pluginsReady ? answer(null, status) : client.socket.end()
  })
  // flying-squid saves on a timer, which can miss a change, and not when it stops. Have it save
  // only when it stops, so that a change outlasts a sleep exactly if the stop was a proper one.
  server.once('ready', () => {
    const { overworld, quit } = server
    overworld.stopSaving()
    server.quit = async reason => {
      await overworld.waitSaving()
      await quit(reason)
    }
  })
}, delay * 1000)
