// node player.cjs PORT VERSION HOST: for each line "NAME [dig|look|stay]" on its input, it joins once,
// and prints what happened as a line of JSON. `dig` and `look` are for 1.16.5.
const readline = require('readline')
const { createClient } = require('minecraft-protocol')
const { Vec3 } = require('vec3')

const [port, version, fakeHost] = process.argv.slice(2)
const GROUND = new Vec3(3, 4, 3)

function visit (username, errand) {
  return new Promise(resolve => {
    const client = createClient({ host: '127.0.0.1', port: +port, fakeHost, version, username, auth: 'offline' })
    const began = Date.now()
    const result = { played: false, longestSilence: 0 }
    let lastByte = began
    let block

    // The game gives up after 30 s without a byte. This client would wait for ever, so measure it.
    client.on('connect', () => client.socket.on('data', () => {
      result.longestSilence = Math.max(result.longestSilence, (Date.now() - lastByte) / 1000)
      lastByte = Date.now()
    }))
    for (const name of ['disconnect', 'kick_disconnect']) {
      client.on(name, packet => { result.told = JSON.stringify(packet.reason) })
    }
    client.on('error', error => { result.error = error.message })
    client.on('end', () => resolve(result))
    client.on('map_chunk', packet => {
      if (packet.x !== 0 || packet.z !== 0 || !['dig', 'look'].includes(errand)) return
      const chunk = new (require('prismarine-chunk')(version))()
      chunk.load(packet.chunkData, packet.bitMap)
      block = chunk.getBlock(GROUND).name
    })
    client.once('position', async () => {
      result.played = true
      result.waited = (Date.now() - began) / 1000
      if (errand === 'stay') return
      if (errand) {
        while (!block) await pause(50)
        result.block = block
      }
      if (errand === 'dig') {
        client.write('block_dig', { status: 0, location: GROUND, face: 1 })
        // The game handles packets in order, so the chat's echo shows that it has dug.
        client.write('chat', { message: 'dug' })
        await new Promise(resolve => client.on('chat', packet => /dug/.test(packet.message) && resolve()))
      }
      client.end()
    })
  })
}

const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds))

async function main () {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await visit(...line.split(' '))))
  }
  process.exit(0)
}

main()
