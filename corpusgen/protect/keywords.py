"""The word lists of the command and foreign phrase detectors. They are model-written."""


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _split_phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(","))


COMMANDS = _split_words("""
    bash sh zsh csh ksh tcsh fish powershell pwsh cmd sudo doas chroot env unset unalias printenv eval exec exit
    logout echo printf pwd ls mkdir rmdir rm cp mv ln touch chmod chown chgrp chattr lsattr umask getfacl setfacl
    basename dirname realpath readlink mktemp pushd popd find locate updatedb which whereis whatis apropos tree
    head tail less more wc uniq cut tr tee xargs grep egrep fgrep rg awk gawk sed diff cmp comm patch split shuf seq
    expr bc fmt iconv hexdump xxd strings md5sum sha1sum sha256sum sha512sum cksum base64 jq yq dos2unix
    gzip gunzip bzip2 bunzip2 xz zstd zcat unzip unrar cpio rsync dd df mount umount fdisk gdisk parted gparted
    mkfs fsck blkid lsblk swapon swapoff mkswap losetup sync shred truncate
    ps pstree pgrep pkill pidof kill killall htop iotop renice nohup disown jobs fg bg sleep timeout watch uptime
    vmstat iostat mpstat lsof pmap fuser strace ltrace ulimit crontab cron tmux screen
    whoami who id groups passwd chpasswd useradd userdel usermod adduser deluser groupadd groupdel groupmod addgroup
    gpasswd visudo chsh chfn chage finger getent uname hostname hostnamectl timedatectl dmesg lscpu lspci lsusb lshw
    lsmod modprobe insmod rmmod modinfo dmidecode sysctl udevadm systemctl journalctl systemd reboot shutdown poweroff
    ip ifconfig ifup ifdown iwconfig ipconfig nmcli ethtool dhclient route arp ping traceroute tracert mtr netstat ss
    nslookup whois nmap netcat nc tcpdump tshark iptables nft ufw telnet ssh sshd scp sftp ftp wget curl
    ssh-keygen ssh-agent ssh-add ssh-copy-id openssl gpg
    apt-get apt-cache aptitude dpkg yum dnf rpm pacman zypper brew choco winget flatpak
    gcc ld gdb lldb valgrind make cmake objdump readelf ldd nm ranlib nasm javac mvn gradle dotnet
    git svn hg gh python python2 python3 pip pip3 pipx conda mamba virtualenv venv uv pytest jupyter ipython perl ruby
    php npm npx yarn pnpm node deno rustc rustup rustfmt docker podman kubectl helm terraform ansible vagrant qemu
    vim nvim emacs gedit sqlite3 psql mysql pandoc pdflatex ffmpeg tasklist taskkill regedit chkdsk
    stdin stdout stderr argv argc malloc calloc realloc sizeof typedef struct scanf fprintf sprintf fopen fclose
    strlen strcpy strcmp memcpy memset nullptr bool elif
    PATH HOME PWD SHELL USER LANG TERM EDITOR PYTHONPATH CFLAGS LDFLAGS NULL EOF Makefile Dockerfile
    SIGHUP SIGINT SIGQUIT SIGKILL SIGTERM SIGSTOP SIGTSTP SIGCONT SIGSEGV SIGCHLD SIGPIPE SIGABRT
    """)
"""Commands and standard identifiers that are not Romanian words. They match in this case only."""

AMBIGUOUS_COMMANDS = _split_words(
    "cat cd sort tar top su vi man file zip rar alias dig nano cargo paste source du tac socat apt clang"
)
"""Commands that are also Romanian words, with or without marks. They need a technical argument or a cue."""

CUED_COMMANDS = _split_words("stat export date")
"""Commands that are frequent Romanian words, and count only after a cue."""

SUBCOMMANDS = _split_words("""
    install uninstall remove purge update upgrade search show list info add commit push pull fetch clone checkout
    switch branch merge rebase reset revert restore status log init config remote stash tag build run test check new
    start stop restart reload enable disable create delete get set apply compose up down login publish activate link
    address addr clean audit
    """)

STATEMENT_KEYWORDS = _split_words("""
    var let const int char float double void def class function fn for while if else return from SELECT INSERT UPDATE
    DELETE CREATE
    """)
"""Keywords that start a line of source code."""

COMMAND_CUES = _split_words("""
    comanda comenzii comenzile comenzilor utilitarul utilitarului utilitarele utilitarelor executabilul executabilului
    """)
"""Nouns after which any word that is not Romanian is the name of a program."""

IDENTIFIER_CUES = _split_words("""
    funcția funcţia functia funcției funcţiei functiei funcțiile metoda metodei metodele variabila variabilei
    variabilele parametrul parametrului argumentul argumentului opțiunea opţiunea optiunea opțiunii clasa clasei
    modulul modulului pachetul pachetului biblioteca bibliotecii directorul directorului fișierul fişierul fisierul
    fișierului utilizatorul utilizatorului procesul procesului programul programului serviciul serviciului câmpul
    câmpului campul atributul atributului instrucțiunea instrucțiunii tipul tipului ramura ramurii
    """)
"""Nouns after which a lowercase English word is an identifier."""

PHRASAL_WORDS = _split_words("""
    sign signed log logged check checked plug built made
    """)
"""English words that form a phrase with a following "in"."""

FOREIGN_PHRASES = _split_phrases("""
    in vitro, in vivo, in situ, in silico, in utero, in absentia, in memoriam, in extremis, in extenso, in integrum,
    in corpore, in nuce, in rem, in personam, in medias res, in abstracto, in concreto, in solidum, in limine, in toto,
    in aeternum, in excelsis, in flagranti, in flagrante delicto, in dubio pro reo, in vino veritas,
    in articulo mortis, in statu nascendi, in illo tempore, in saecula saeculorum, in nomine patris, in loco parentis,
    in partibus, in terminis, in actu, in potentia, in folio, in octavo, in quarto, in petto, in spe, non bis in idem,
    ne bis in idem, restitutio in integrum, requiescat in pace, mens sana in corpore sano, a priori, a posteriori,
    a fortiori, a contrario, a cappella, a capella, ab initio, ab ovo, ab urbe condita, ad hoc, ad hominem,
    ad infinitum, ad interim, ad libitum, ad litteram, ad literam, ad nauseam, ad valorem, ad absurdum,
    per aspera ad astra, reductio ad absurdum, alea iacta est, alma mater, alter ego, anno domini, ars poetica,
    aurea mediocritas, bona fide, captatio benevolentiae, carpe diem, casus belli, ceteris paribus, cogito ergo sum,
    curriculum vitae, de facto, de jure, de iure, de plano, de visu, de minimis, de lege ferenda, de lege lata,
    deus ex machina, divide et impera, dura lex sed lex, ecce homo, erga omnes, errare humanum est, et alii,
    et caetera, et cetera, ex aequo, ex ante, ex cathedra, ex libris, ex nihilo, ex officio, ex situ, ex vivo,
    festina lente, grosso modo, habeas corpus, hic et nunc, homo sapiens, honoris causa, horribile dictu, inter alia,
    intuitu personae, ipso facto, lato sensu, lingua franca, magna cum laude, summa cum laude, magna carta,
    manu militari, materia medica, mea culpa, memento mori, modus operandi, modus vivendi, mutatis mutandis,
    nec plus ultra, nihil sine deo, nolens volens, numerus clausus, opera omnia, ora et labora, pacta sunt servanda,
    pater familias, pax romana, per capita, perpetuum mobile, persona non grata, post factum, post mortem, post partum,
    post scriptum, prima facie, primus inter pares, pro bono, pro domo, pro rata temporis, quid pro quo, quo vadis,
    rara avis, res publica, res judicata, sancta simplicitas, sic transit gloria mundi, sine die, sine ira et studio,
    sine qua non, spina bifida, status quo, statu quo, stricto sensu, sui generis, tabula rasa, tale quale,
    terra incognita, terra nova, ultima ratio, urbi et orbi, vanitas vanitatum, veni vidi vici, verba volant,
    scripta manent, via sacra, vox populi, dura mater, pia mater, dolce vita, dolce far niente, commedia dell'arte,
    opera buffa, bel canto, cosa nostra, al dente, panna cotta, hasta la vista, buenos dias, bossa nova, c'est la vie,
    à la carte, art nouveau, avant la lettre, belle époque, crème de la crème, déjà vu, raison d'être, tête-à-tête,
    par excellence, savoir faire, coup d'état, fin de siècle, big data, open data, data science, data scientist,
    data center, data mining, data lake, data warehouse, data engineer, data analyst, data frame, training data
    """)
"""Short phrases of Latin and other languages, which match in any case."""

FREQUENT_PHRASE_WORDS = _split_words(
    "carte data de est inter la lege materia militari opera prima publica sine status tale terra ultima veni"
)
"""Words of those phrases that are frequent in Romanian, and therefore unsuitable as a phrase's lookup key."""
