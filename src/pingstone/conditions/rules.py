"""The table of rules from which conditions are guessed, and the weight of each signal.

To teach pingstone a wording, a language or a program, add a line to `RULES`, and a sample to
tests/conditions/. A line gives a role and the phrases that have it, with commas between them.
Letter case, accents and hyphens do not matter. The longest phrase wins, so "offline mode" is not
read as "offline". A phrase that ends in `*` takes in the rest of its clause.

Except for maintenance, a clause counts in full only if the table knows *every* word of it. That is
what keeps "Starting kit" from counting, so think twice before adding a common noun as `FILLER`.
"""

from enum import Enum, auto

ENOUGH = 3
"""The total weight at which a condition is believed."""

STRONG = 3
"""Enough alone: "Server is sleeping", "Join to wake it up", "Maple Hollow maintenance"."""
FAIR = 2
"""Needs one more signal: "Offline" as a clause of the MOTD, "Maple Hollow is asleep"."""
WEAK = 1
"""Only adds to others: "Maple Hollow offline", "Please wait", a limit of 0, protocol -1."""

CROWD = 20
"""From this many players on, they are not just the staff, and count against maintenance."""


class Role(Enum):
    """What a phrase does in a reply."""

    MAINTENANCE = auto()
    SLEEPING = auto()
    STARTING = auto()
    STOPPED = auto()
    PERHAPS_STARTING = auto()
    """Live servers announce this too ("We are launching!"), so it is never enough alone."""
    PERHAPS_STOPPED = auto()
    CLOSED = auto()
    """Maintenance, but only if it is said of the server: betas and shops are closed too."""
    ERROR = auto()
    """What a gateway says of a missing server, and what a live server's owner writes as a joke."""

    SERVER = auto()
    """Names the server as the subject."""
    IS = auto()
    """Links a subject to its state."""
    NOW = auto()
    """Says that the state holds at present, which a name or a feature would not."""
    FILLER = auto()
    """Changes nothing in a sentence about the server."""

    JOIN = auto()
    """With `WAKE` or `START`, promises that a join starts the server."""
    WAKE = auto()
    START = auto()
    """Unlike `WAKE`, it needs the server as its object: players start adventures too."""
    LATER = auto()
    """Asks the reader to wait or to come back."""

    UNLESS = auto()
    """Makes its clause a denial, a supposition, or a remark about someone else."""
    ELSEWHERE = auto()
    """Names something other than the server that can be joined, or be down."""
    WEB_ADDRESS = auto()
    """Stands for any web address or command. Starting the server there is not a join."""
    DOUBT = auto()
    """Suggests that a state word nearby is part of a timetable or of a list of features."""

    SLEEPING_TEXT = auto()
    """A program's own text. It needs no subject, but must fill one or two whole clauses."""
    STOPPED_TEXT = auto()
    SLEEPING_VERSION = auto()
    """A version name that a program sends only in place of a server."""
    NETWORK = auto()
    """A gateway whose player count may be that of other servers."""


# fmt: off
RULES: tuple[tuple[Role, str], ...] = (
    # Programs and hosts. docs/protocol.md says which of these texts are unconfirmed.
    (Role.SLEEPING_TEXT, "sleepingserver"),  # mcsleepingserverstarter
    (Role.SLEEPING_TEXT, "server is stopping refresh the page"),  # minecraft-server-hibernation
    (Role.SLEEPING_VERSION, "1.7+"),  # mc-router, which also sends a limit of 1
    (Role.STOPPED_TEXT, "powered by infrared, an infrarust proxy"),
    (Role.NETWORK, "infrarust, minehut"),
    (Role.WEB_ADDRESS, "url"),

    # Languages of which we know only this word. `words` has the spellings of the commonest ones.
    (Role.MAINTENANCE, "underhåll, vedligeholdelse, vedlikehold, huolto, huoltotauko, huollossa"),
    (Role.MAINTENANCE, "karbantartás, mentenanță, održavanje, συντήρηση, профилактика, صيانة"),

    # English
    (Role.MAINTENANCE, "maintenance, m a i n t e n a n c e, under maintaining, being maintained"),
    (Role.MAINTENANCE, "for scheduled maintenance, undergoing scheduled maintenance"),
    (Role.CLOSED, "closed, repairs, being updated, being upgraded"),
    (Role.SLEEPING, "sleeping, asleep, hibernating, hibernation, hibernated, napping, snoozing"),
    (Role.SLEEPING, "going to sleep, went to sleep, gone to sleep, sleep mode, taking a nap"),
    (Role.SLEEPING, "frozen, dozing, dormant, standby, idle, resting, zzz, zzzz, zzzzz"),
    (Role.STARTING, "starting, loading, booting, preparing, warming up, spinning up, startup"),
    (Role.STARTING, "loading world, loading the world, loading mods, being prepared"),
    (Role.STARTING, "starting minecraft"),
    (Role.PERHAPS_STARTING, "launching, getting ready, starting again"),
    (Role.PERHAPS_STARTING, "we are starting, we're starting"),
    (Role.STARTING, "waking, restarting, rebooting, initializing, initialising, being started"),
    (Role.STARTING, "waiting in queue, waiting in the queue"),
    (Role.STARTING, "is in queue, is in the queue, preparing spawn area"),
    (Role.STARTING, "queued, not ready, coming online, powering up, on its way up, turning on"),
    (Role.STOPPED, "offline, off line, stopped, stopping, down, crashed, powered down"),
    (Role.PERHAPS_STOPPED, "saving, shutting down, stopping server"),
    (Role.STOPPED, "turned off, switched off, powered off, shut down, not running, not started"),
    (Role.STOPPED, "unreachable, unavailable, not reachable, not available, not responding"),
    (Role.STOPPED, "is off, not online, deactivated, suspended, expired, paused"),
    (Role.STOPPED, "isn't running, isn't online, be reached"),
    (Role.ERROR, "not found, does not exist, doesn't exist, no such server, no route"),
    (Role.ERROR, "invalid host, invalid hostname, invalid domain, invalid server, unknown server"),
    (Role.ERROR, "unknown host, unknown hostname, unknown domain, not configured, no backend"),
    (Role.ERROR, "no backends, no server found, no server available, no servers available"),
    (Role.ERROR, "cannot connect, can't connect, could not connect, unable to connect"),
    (Role.ERROR, "failed to connect, cannot reach, can't reach, no server associated"),
    (Role.SERVER, "server, your server, status, backend, network, servers are"),
    (Role.SERVER, "minecraft server, mc server, game server, your minecraft server"),
    (Role.SERVER, "we are, we're, i am, i'm, it is, it's"),
    (Role.IS, "is, are, was, has, has been, seems, appears, server's"),
    (Role.NOW, "currently, right now, still, temporarily, at the moment, under, in, in progress"),
    (Role.FILLER, "the, this, that, our, my, a, it, me, up, to, be"),
    (Role.FILLER, "on, and, for, now, just, please, sorry, waiting, requested, could not"),
    (Role.FILLER, "cannot, will, automatically, auto, again, some, try, simply, mode, yet"),
    (Role.FILLER, "you are trying to reach, you are trying to join, you requested, at url"),
    (Role.FILLER, "attempt, enabled, active, its, us, unfortunately, oops, real, main, target"),
    (Role.FILLER, "available, host, hostname, address, domain, with, there"),
    (Role.FILLER, "due to *, because *, so, to save *, since *, for inactivity, for updates"),
    (Role.JOIN, "join, joins, joining, connect, connects, connecting, log in, login, reconnect"),
    (Role.JOIN, "hop on, hop in, jump in, log on, rejoin"),
    (Role.WAKE, "wake, wakes, awaken, start it, start me, boot it, turn it on, spin it up"),
    (Role.WAKE, "it starts, it will start, power it on, launch it, autostart, auto start"),
    (Role.WAKE, "power it up, fire it up, bring it up, bring it online, bring it back, resume it"),
    (Role.WAKE, "unfreeze"),
    (Role.START, "start, starts, boot, boots, launch, turn on, resume"),
    (Role.LATER, "please wait *, hang on, hang tight, hold on, one moment, try again *, retry *"),
    (Role.LATER, "check back *, come back *, be back *, back soon, back in *, back at *, brb"),
    (Role.LATER, "back tomorrow, back on *, back later, be right back, almost ready, stand by"),
    (Role.LATER, "will be back *, will be up *, will be ready *, will be online *, ready in *"),
    (Role.LATER, "give it *, this may take *, this can take *"),
    (Role.LATER, "this might take *, refresh *, until *, online soon, open soon"),
    (Role.UNLESS, "never, not, no, isn't, if, when, while, whenever, once, even, without, you"),
    (Role.UNLESS, "your, someone, anyone, nobody, everyone, who, other, old, rarely, sometimes"),
    (Role.UNLESS, "will be, may be, might be, was down, was offline, down under, wake up and"),
    (Role.UNLESS, "closed server, low maintenance, high maintenance, zero, maintenance free"),
    (Role.ELSEWHERE, "discord, website, site, web, panel, dashboard, forum, store, shop, stream"),
    (Role.ELSEWHERE, "whitelist, applications, registration, pvp, creative, skyblock, bedwars"),
    (Role.ELSEWHERE, "nether, end, spawn, season, event, map, dynmap, voting, owner, admin"),
    (Role.DOUBT, "online, cracked, premium, offline mode, scheduled, planned, upcoming, next"),
    (Role.DOUBT, "daily, nightly, weekly, every, tomorrow, tonight, soon, utc, over, done"),
    (Role.DOUBT, "finished, complete, completed, ended, monday, tuesday, wednesday, thursday"),
    (Role.DOUBT, "friday, saturday, sunday, mondays, saturdays, sundays, weekends, at night"),

    # Spanish
    (Role.CLOSED, "cerrado"),
    (Role.SLEEPING, "durmiendo, dormido, duerme, hibernando, reposo, hibernación"),
    (Role.STARTING, "iniciando, iniciándose, arrancando, cargando, reiniciando, encendiendo"),
    (Role.STARTING, "despertando, preparando"),
    (Role.PERHAPS_STARTING, "estamos iniciando"),
    (Role.STOPPED, "apagado, desconectado, detenido, caído, fuera de línea, fuera de servicio"),
    (Role.STOPPED, "no disponible, no está disponible, no responde, suspendido"),
    (Role.ERROR, "no encontrado"),
    (Role.STOPPED, "no está en línea, no está online, no está encendido, inactivo, parado"),
    (Role.SERVER, "servidor, estado, estamos"),
    (Role.IS, "está, se está, se encuentra, ha sido, está siendo"),
    (Role.NOW, "en, actualmente, ahora, temporalmente, todavía, aún, en este momento, en curso"),
    (Role.FILLER, "el, este, de, del, para, por, y, se, lo, modo, por favor, hasta *, mismo"),
    (Role.FILLER, "por inactividad, por inatividade"),
    (Role.JOIN, "entra, entrar, únete, unirte, conéctate, conecta, conectarte, ingresa"),
    (Role.WAKE, "despertar, despertarlo, iniciarlo, encenderlo, arrancarlo, prenderlo, activarlo"),
    (Role.WAKE, "reactivarlo, reanudarlo"),
    (Role.START, "iniciar, encender, arrancar, prender, inicia, iniciará"),
    (Role.LATER, "espera *, espere *, vuelve *, volvemos *, volveremos *, inténtalo *, intenta *"),
    (Role.UNLESS, "nunca, jamás, si, cuando, mientras, sin, estás tú"),
    (Role.DOUBT, "programado, mañana, pronto, pirata, lunes, viernes, sábado, domingo"),

    # Portuguese
    (Role.CLOSED, "fechado"),
    (Role.SLEEPING, "dormindo, a dormir, adormecido, hibernação, repouso"),
    (Role.STARTING, "ligando, carregando, inicializando, acordando, a arrancar, a iniciar"),
    (Role.STOPPED, "desligado, fora do ar, indisponível, suspenso"),
    (Role.ERROR, "não encontrado"),
    (Role.STOPPED, "não está online, não está disponível, não está ligado, não responde"),
    (Role.IS, "encontra-se, foi, está sendo"),
    (Role.NOW, "em, atualmente, agora, no momento, temporariamente, ainda, em andamento"),
    (Role.FILLER, "o, e, do, pra, ele, esse, nosso, até *"),
    (Role.JOIN, "entre, conecte, conectar"),
    (Role.WAKE, "acordar, acordá-lo, iniciá-lo, ligá-lo"),
    (Role.START, "ligar"),
    (Role.LATER, "aguarde *, volte *, voltamos *, voltaremos *, tente *"),
    (Role.UNLESS, "não, quando, enquanto, sem, você"),
    (Role.DOUBT, "programada, agendada, amanhã, em breve"),

    # French
    (Role.CLOSED, "fermé"),
    (Role.SLEEPING, "en veille, en pause, endormi, dort, sommeil"),
    (Role.STARTING, "démarrage, démarre, redémarrage, redémarre, chargement"),
    (Role.PERHAPS_STARTING, "lancement"),
    (Role.STARTING, "se réveille, se lance, en train de démarrer"),
    (Role.STOPPED, "hors ligne, éteint, arrêté, indisponible, injoignable"),
    (Role.ERROR, "introuvable"),
    (Role.STOPPED, "n'est pas disponible, n'est pas en ligne, n'est pas démarré, ne répond pas"),
    (Role.SERVER, "serveur, statut, état, nous sommes"),
    (Role.IS, "est, a été"),
    (Role.NOW, "actuellement, en cours, pour le moment, temporairement"),
    (Role.FILLER, "le, ce, du, pour, et, vous, toi, notre, cause, jusqu'à *"),
    (Role.JOIN, "rejoins, rejoignez, rejoindre, connecte, connectez"),
    (Role.WAKE, "réveiller, l'allumer, le démarrer, le lancer, le relancer"),
    (Role.START, "démarrer, lancer, allumer"),
    (Role.LATER, "patientez *, veuillez patienter *, revenez *, reviens *, nous revenons *"),
    (Role.LATER, "réessayez *, retour *, merci de patienter"),
    (Role.UNLESS, "pas, quand, lorsque, sans, même"),
    (Role.DOUBT, "prévue, demain, bientôt, terminée, crack, lundi, samedi, dimanche"),

    # German
    (Role.MAINTENANCE, "wird gewartet, w a r t u n g"),
    (Role.CLOSED, "geschlossen, gewartet"),
    (Role.SLEEPING, "schläft, schlaeft, ruhezustand, ruhemodus, schlafmodus, pausiert"),
    (Role.STARTING, "startet, gestartet wird, wird gestartet, fährt hoch, hochgefahren, lädt"),
    (Role.STARTING, "wird geladen, wird neu gestartet, wird gerade gestartet, wacht auf"),
    (Role.STARTING, "fährt gerade hoch"),
    (Role.PERHAPS_STARTING, "wir starten"),
    (Role.STOPPED, "gestoppt, ausgeschaltet, abgeschaltet, heruntergefahren, nicht erreichbar"),
    (Role.STOPPED, "nicht verfügbar, ist aus, nicht online, läuft nicht"),
    (Role.ERROR, "nicht gefunden"),
    (Role.SERVER, "serverstatus, netzwerk, wir, wir sind, wir befinden uns"),
    (Role.IS, "ist, wird, wurde, befindet sich"),
    (Role.NOW, "derzeit, zurzeit, zur zeit, aktuell, momentan, gerade, noch, vorübergehend"),
    (Role.NOW, "im, wegen"),
    (Role.FILLER, "der, den, dieser, unser, um, zu, zum, ihn, dich, bei, beim, und, neu"),
    (Role.FILLER, "leider, bitte, einfach, automatisch, es, er, sich, mit, dem, bis *"),
    (Role.JOIN, "tritt, trete, betritt, beitreten, betreten, joine, joinen, verbinde, verbinden"),
    (Role.WAKE, "wecken, aufwecken, aufzuwecken, ihn zu starten, ihn hochzufahren"),
    (Role.START, "starten, hochzufahren"),
    (Role.LATER, "bitte warten, bitte warte *, bald zurück, gleich zurück, bald wieder *"),
    (Role.LATER, "versuche es *, schau später *, komm später *"),
    (Role.UNLESS, "nie, niemals, nicht, kein, keine, wenn, falls, während, ohne"),
    (Role.DOUBT, "geplante, morgen, täglich, bald, beendet, montag, samstag, sonntag"),

    # Italian
    (Role.CLOSED, "chiuso"),
    (Role.SLEEPING, "dormendo, dorme, addormentato, ibernazione, riposo"),
    (Role.STARTING, "avvio, avviando, riavvio, riavviando, caricamento"),
    (Role.STOPPED, "spento, non disponibile, non raggiungibile, non trovato, arrestato"),
    (Role.STOPPED, "non è disponibile, non è raggiungibile, non è online, non risponde"),
    (Role.IS, "sta, si sta"),
    (Role.NOW, "attualmente, al momento, in corso, in fase di"),
    (Role.FILLER, "il, questo, per"),
    (Role.JOIN, "connettiti, collegati, unisciti"),
    (Role.WAKE, "svegliarlo, svegliare, avviarlo, accenderlo"),
    (Role.START, "avviare, accendere"),
    (Role.LATER, "attendi *, attendere *, riprova *, torniamo *, torneremo *"),
    (Role.UNLESS, "mai, non, senza"),
    (Role.DOUBT, "programmata, domani, domenica"),

    # Dutch
    (Role.MAINTENANCE, "onderhoud, onderhoudsmodus"),
    (Role.CLOSED, "gesloten"),
    (Role.SLEEPING, "slaapt, slaapstand"),
    (Role.STARTING, "opstarten, opgestart, start op, wordt gestart"),
    (Role.STOPPED, "gestopt, uitgeschakeld, staat uit, niet bereikbaar, niet beschikbaar"),
    (Role.IS, "wordt"),
    (Role.NOW, "momenteel, tijdelijk, aan het"),
    (Role.FILLER, "deze, om, te, hem"),
    (Role.JOIN, "verbind"),
    (Role.WAKE, "wekken, wakker te maken, hem te starten"),
    (Role.LATER, "even geduld *, probeer *"),
    (Role.UNLESS, "nooit, niet, geen"),

    # Polish
    (Role.MAINTENANCE, "przerwa techniczna, prace techniczne, prace konserwacyjne, konserwacja"),
    (Role.MAINTENANCE, "konserwacji, przerwa konserwacyjna"),
    (Role.CLOSED, "zamknięty"),
    (Role.ERROR, "nie znaleziono"),
    (Role.SLEEPING, "śpi, uśpiony, uśpienia, hibernacji"),
    (Role.STARTING, "uruchamia, uruchamianie, uruchamiany, włącza, ładowanie"),
    (Role.PERHAPS_STARTING, "startuje"),
    (Role.STOPPED, "wyłączony, niedostępny, zatrzymany, nie działa, nie odpowiada"),
    (Role.SERVER, "serwer, serwera, serwerze"),
    (Role.IS, "jest"),
    (Role.NOW, "obecnie, aktualnie, chwilowo, teraz, trwa, trwają, w trakcie"),
    (Role.FILLER, "się, ten, aby, żeby, by, go, w, na, trybie"),
    (Role.JOIN, "dołącz, wejdź, połącz"),
    (Role.WAKE, "obudzić, wybudzić, go uruchomić, go włączyć"),
    (Role.START, "uruchomić, włączyć"),
    (Role.LATER, "proszę czekać, poczekaj *, zaczekaj *, wróć *, wracamy *, spróbuj *"),
    (Role.UNLESS, "nigdy, gdy, kiedy, jeśli, bez"),
    (Role.DOUBT, "planowana, jutro, wkrótce, sobotę, niedzielę"),

    # Russian and Ukrainian
    (Role.MAINTENANCE, "технические работы, технических работах, техработы, техработах"),
    (Role.MAINTENANCE, "тех работы, тех работах, техобслуживание, техобслуживании, тех перерыв"),
    (Role.MAINTENANCE, "технический перерыв, технічні роботи, техроботи, тех роботи"),
    (Role.MAINTENANCE, "обслуживание, обслуживании, обслуговування, обслуговуванні"),
    (Role.CLOSED, "закрыт"),
    (Role.SLEEPING, "спит, уснул, спящем режиме, спящий режим, режиме сна, гибернации, спить"),
    (Role.SLEEPING, "заснул, дремлет"),
    (Role.STARTING, "запускается, загружается, включается, перезапускается, перезагружается"),
    (Role.STARTING, "просыпается, запуск, загрузка, перезагрузка, запускається, завантажується"),
    (Role.PERHAPS_STARTING, "стартует"),
    (Role.STOPPED, "выключен, отключен, остановлен, недоступен, оффлайн, офлайн, не в сети"),
    (Role.STOPPED, "не работает, не отвечает, не запущен, вимкнено, вимкнений"),
    (Role.ERROR, "не найден"),
    (Role.STOPPED, "недоступний, зупинено"),
    (Role.SERVER, "сервер, сервера, сервере, сервері, статус"),
    (Role.IS, "находится"),
    (Role.NOW, "на, сейчас, временно, идёт, в данный момент, зараз"),
    (Role.FILLER, "в, и, этот, чтобы, для, его, пожалуйста, щоб, його, до *"),
    (Role.JOIN, "зайди, зайдите, войди, войдите, подключись, подключитесь, заходи, зайдіть"),
    (Role.WAKE, "разбудить, пробудить, пробуждения, запустить его, его запустить, розбудити"),
    (Role.START, "запустить, включить, запуска, запустити"),
    (Role.LATER, "подождите *, подожди *, ожидайте, попробуйте *, скоро вернёмся, зачекайте *"),
    (Role.UNLESS, "не, никогда, если, когда, без, даже, ніколи"),
    (Role.DOUBT, "плановые, завтра, скоро, завершены, окончены, субботу, воскресенье"),

    # Turkish
    (Role.MAINTENANCE, "bakım, bakımda, bakımdayız, bakımdadır"),
    (Role.SLEEPING, "uyuyor, uykuda, uyku modunda"),
    (Role.STARTING, "başlatılıyor, yükleniyor"),
    (Role.PERHAPS_STARTING, "başlıyor, açılıyor"),
    (Role.STOPPED, "kapalı, kapalıdır, çevrimdışı, durduruldu, bulunamadı"),
    (Role.SERVER, "sunucu, sunucumuz, sunucuyu"),
    (Role.NOW, "şu anda, şu an, şuan, geçici olarak"),
    (Role.FILLER, "bu, için, lütfen, yeniden"),
    (Role.JOIN, "katıl, katılın, bağlan, bağlanın, gir, girin, giriş yap, giriş yapın"),
    (Role.WAKE, "uyandırmak"),
    (Role.START, "başlatmak, açmak"),
    (Role.LATER, "bekleyin, bekleyiniz, daha sonra *, yakında döneceğiz"),
    (Role.UNLESS, "asla, değil"),
    (Role.DOUBT, "planlı, yarın, pazar"),

    # Czech
    (Role.MAINTENANCE, "údržba, údržbě"),
    (Role.STARTING, "se spouští, spouštění, se načítá"),
    (Role.STOPPED, "vypnutý, vypnut, nedostupný, neběží"),
    (Role.SERVER, "serveru"),
    (Role.IS, "je"),
    (Role.NOW, "probíhá, právě, momentálně"),
    (Role.LATER, "čekejte *, počkejte *"),

    # Indonesian
    (Role.MAINTENANCE, "pemeliharaan, perbaikan"),
    (Role.SLEEPING, "tidur"),
    (Role.STARTING, "dimulai, dinyalakan, memuat"),
    (Role.STOPPED, "mati, dimatikan, tidak aktif"),
    (Role.NOW, "sedang, dalam, saat ini"),
    (Role.LATER, "mohon tunggu *, harap tunggu *, coba lagi *"),
    (Role.UNLESS, "tidak, jika, kalau"),

    # Vietnamese
    (Role.MAINTENANCE, "bảo trì"),
    (Role.SLEEPING, "đang ngủ"),
    (Role.STARTING, "đang khởi động"),
    (Role.STOPPED, "đang tắt, đã tắt, ngoại tuyến"),
    (Role.SERVER, "máy chủ"),
    (Role.NOW, "đang, hiện đang"),
    (Role.LATER, "vui lòng *"),
    (Role.UNLESS, "không"),

    # Chinese, simplified and traditional
    (Role.MAINTENANCE, "维护, 維護, 維修"),
    (Role.SLEEPING, "休眠, 睡眠, 睡觉, 睡覺, 待机, 待機, 沉睡"),
    (Role.STARTING, "启动中, 正在启动, 啟動中, 正在啟動, 加载, 載入, 重启中, 正在重启, 正在开启"),
    (Role.STOPPED, "离线, 離線, 关闭, 關閉, 停止, 关机, 未启动, 未运行, 未开启, 不在线, 不存在"),
    (Role.SERVER, "服务器, 伺服器, 本服, 状态"),
    (Role.NOW, "正在, 中, 已, 已经, 当前, 目前, 暂时, 处于"),
    (Role.FILLER, "该, 此, 请, 請, 以, 即可, 可, 来, 后, 自动, 它, 了, 游戏, 进行, 将"),
    (Role.JOIN, "加入, 进入, 進入, 连接, 連線, 进服"),
    (Role.WAKE, "唤醒, 喚醒"),
    (Role.START, "启动, 啟動, 开启"),
    (Role.LATER, "稍候 *, 稍后 *, 稍後 *, 稍等 *, 耐心等待"),
    (Role.UNLESS, "不, 永不, 从不, 如果, 无需"),
    (Role.DOUBT, "离线模式, 离线登录, 正版, 明天, 每天, 每周, 周日, 计划, 完成, 结束"),

    # Japanese
    (Role.MAINTENANCE, "メンテナンス, メンテ"),
    (Role.SLEEPING, "スリープ, 休止, 眠っています, 寝ています"),
    (Role.STARTING, "を起動中, を起動しています, 再起動中, 読み込み中"),
    (Role.PERHAPS_STARTING, "起動中, 起動しています, 準備中"),  # 起動中 also means "is up"
    (Role.STOPPED, "オフライン, 見つかりません"),
    (Role.SERVER, "サーバー, サーバ"),
    (Role.NOW, "現在, ただいま, 只今"),
    (Role.FILLER, "は, が, を, で, と, この, です, します, する, して, しています, ください"),
    (Role.JOIN, "参加, 接続, ログイン"),
    (Role.WAKE, "起動します"),
    (Role.START, "起動"),
    (Role.LATER, "お待ち *, しばらく *, 少々 *"),
    (Role.DOUBT, "予定, 明日, 毎日, 終了"),

    # Korean
    (Role.MAINTENANCE, "점검, 유지보수"),
    (Role.SLEEPING, "절전, 수면, 휴면, 자고 있습니다, 잠자는, 잠들어"),
    (Role.STARTING, "시작 중, 시작하는 중, 시작되는 중, 재시작 중, 부팅, 로딩, 켜는 중, 켜지는 중"),
    (Role.STARTING, "시작하고 있습니다"),
    (Role.STOPPED, "오프라인, 꺼져, 꺼짐, 중지, 닫혀"),
    (Role.SERVER, "서버"),
    (Role.NOW, "중, 현재, 지금"),
    (Role.FILLER, "가, 는, 를, 이, 입니다, 있습니다, 됩니다, 되었습니다, 상태, 모드, 하면, 하여"),
    (Role.FILLER, "하세요, 해서"),
    (Role.JOIN, "접속, 입장"),
    (Role.WAKE, "깨우, 깨우려면, 깨어납니다, 켜집니다"),
    (Role.START, "시작"),
    (Role.LATER, "잠시 *, 기다려 *"),
    (Role.DOUBT, "예정, 내일, 매일, 완료"),
)
# fmt: on
