#!/usr/bin/env bats
# Interpreters, package managers, databases and servers, under the default policy.

load lib

@test "npm packs a package, installs it, and runs its scripts and its program" {
	need /usr/bin/node /usr/bin/npm
	mkdir greet
	cat >greet/package.json <<-'END'
		{ "name": "greet", "version": "1.0.0", "bin": "cli.js",
		  "scripts": { "postinstall": "echo hello >word" } }
	END
	cat >greet/cli.js <<-'END'
		#!/usr/bin/env node
		process.stdout.write(require("fs").readFileSync(__dirname + "/word"));
	END
	echo '{ "name": "app", "scripts": { "test": "greet" } }' >package.json
	run -0 brun --out node_modules --env npm_config_offline=true sh -ec 'npm -s pack ./greet
		npm -s install --ignore-scripts=false ./greet-1.0.0.tgz; npm -s test'
	same "$output" $'greet-1.0.0.tgz\nhello'
	same "$(node_modules/.bin/greet)" hello
}

@test "Python makes a venv, and pip installs a wheel in it" {
	need /usr/bin/python3
	/usr/bin/python3 -c 'import ensurepip' || skip "needs python3-venv"
	mkdir greet-1.dist-info
	echo 'def main(): import sys; print(sys.prefix)' >greet.py
	printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1\n' >greet-1.dist-info/METADATA
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >greet-1.dist-info/WHEEL
	printf '[console_scripts]\ngreet = greet:main\n' >greet-1.dist-info/entry_points.txt
	touch greet-1.dist-info/RECORD
	/usr/bin/python3 -m zipfile -c greet-1-py3-none-any.whl greet.py greet-1.dist-info
	rm -r greet.py greet-1.dist-info
	run -0 brun sh -ec '/usr/bin/python3 -m venv venv; . venv/bin/activate
		pip -q install --no-index ./*.whl; greet'
	same "$output" /workspace/venv
}

@test "multiprocessing works by each start method, with shared memory and a manager" {
	need /usr/bin/python3
	cat >main.py <<-'END'
		import multiprocessing as mp
		from multiprocessing.shared_memory import SharedMemory

		def work(lock, name, queue):
		    with lock:
		        memory = SharedMemory(name)
		        memory.buf[0] += 1
		        queue.put(memory.buf[0])

		if __name__ == "__main__":
		    memory = SharedMemory(create=True, size=1)
		    for method in "fork", "spawn", "forkserver":
		        context = mp.get_context(method)
		        with context.Manager() as manager:
		            args = context.Lock(), memory.name, manager.Queue()
		            child = context.Process(target=work, args=args)
		            child.start()
		            child.join()
		            print(method, child.exitcode, args[2].get_nowait())
		    memory.unlink()
	END
	run -0 brun /usr/bin/python3 main.py
	same "$output" $'fork 0 1\nspawn 0 2\nforkserver 0 3'
}

@test "asyncio serves over TCP and a Unix socket, runs a child, and takes a signal" {
	need /usr/bin/python3
	cat >main.py <<-'END'
		import asyncio, os, signal

		async def serve(_, writer):
		    child = await asyncio.create_subprocess_exec("echo", "served", stdout=-1)
		    writer.write((await child.communicate())[0])
		    writer.close()

		async def main():
		    async with await asyncio.start_server(serve, "localhost", 8000):
		        reader, writer = await asyncio.open_connection("localhost", 8000)
		        print((await reader.read()).decode(), end="")
		    async with await asyncio.start_unix_server(serve, "socket"):
		        reader, writer = await asyncio.open_unix_connection("socket")
		        print((await reader.read()).decode(), end="")
		    event = asyncio.Event()
		    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, event.set)
		    await asyncio.to_thread(os.kill, os.getpid(), signal.SIGUSR1)
		    print(await event.wait())

		asyncio.run(main())
	END
	run -0 brun /usr/bin/python3 main.py
	same "$output" $'served\nserved\nTrue'
}

@test "SQLite's writers share an admitted database in WAL mode, and lose nothing" {
	need /usr/bin/sqlite3
	sqlite3 db 'pragma journal_mode=wal; create table t(n); insert into t values (0)'
	for _ in $(seq 50); do echo 'update t set n = n + 1;'; done >add.sql
	run -0 brun --out db sh -c 'for _ in 1 2 3; do
		sqlite3 -cmd ".timeout 60000" db <add.sql & done; wait
		sqlite3 db "select n from t"'
	same "$output" 150
	same "$(sqlite3 db 'pragma integrity_check; select n from t')" $'ok\n150'
}

@test "SQLite's locks keep a second writer out, and a reader sees only what is committed" {
	need /usr/bin/sqlite3
	sqlite3 db 'pragma journal_mode=wal; create table t(n); insert into t values (1)'
	run -0 brun sqlite3 db 'begin immediate; update t set n = 2' \
		'.system sqlite3 db "select n from t"' \
		'.system sqlite3 db "delete from t" 2>&1 | grep -o locked' \
		commit '.system sqlite3 db "select n from t"'
	same "${lines[*]}" "1 locked 2"
}

@test "git clones, branches, merges, rebases, stashes, packs and pushes" {
	need /usr/bin/git
	git init -q -b trunk
	echo one >file
	git add .
	git -c user.name=test -c user.email=test@example.org commit -qm first
	run -0 brun sh -ec 'git clone -q --bare . /tmp/origin; git checkout -qb side
		echo two >other; git add other; git commit -qm second; git checkout -q trunk
		echo three >file; git stash -q; git stash pop -q; git commit -qam third
		git rebase -q trunk side; git checkout -q trunk; git merge -q side
		git gc -q; git fsck --no-dangling; git push -q /tmp/origin trunk
		git -C /tmp/origin log --format=%s'
	same "${lines[*]}" "second third first"
}

@test "curl fetches from a web server on loopback, by name and by address" {
	need /usr/bin/python3 /usr/bin/curl
	echo served >page
	run -0 brun sh -ec '/usr/bin/python3 -m http.server 8000 >/dev/null 2>&1 &
		until curl -s localhost:8000/page; do kill -0 $!; sleep 0.05; done
		curl -sS 127.0.0.1:8000/page "$(uname -n):8000/page"'
	same "${lines[*]}" "served served served"
}

@test "script and Python open terminals, which have a size and send signals" {
	need /usr/bin/script /usr/bin/python3
	run -3 brun script -qec 'tty; stty rows 5 cols 7; stty size </dev/tty; exit 3' /dev/null
	same "$output" $'/dev/pts/0\r\n5 7\r'
	cat >main.py <<-'END'
		import os, pty
		pid, terminal = pty.fork()
		if pid == 0:
		    os.execlp("cat", "cat", "main.py", "-")
		os.read(terminal, 1)
		os.write(terminal, b"\x03")
		print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
	END
	run -0 brun /usr/bin/python3 main.py
	same "$output" -2
}
