#!/usr/bin/env bats
# Compilers and their build tools, under the default policy.

load lib

c_project() {
	mkdir src
	for name in a b c d; do
		echo "int $name(void) { return '$name'; }" >"src/$name.c"
	done
	cat >src/main.c <<-'END'
		#include <stdio.h>
		int a(void), b(void), c(void), d(void);
		int main(void) { printf("%c%c%c%c\n", a(), b(), c(), d()); }
	END
}

@test "make -j runs gcc in parallel, shares its job server, and builds what it does outside" {
	need gcc make
	c_project
	# Neither of the first two jobs can end unless the other runs beside it.
	sed 's/^>/\t/' >Makefile <<-'END'
		all: ping pong
		>+$(MAKE) app
		app: $(patsubst %.c,%.o,$(sort $(wildcard src/*.c)))
		>gcc -flto=jobserver -o $@ $^
		ping:
		>touch ping; until [ -e pong ]; do sleep 0.01; done
		pong:
		>touch pong; until [ -e ping ]; do sleep 0.01; done
	END
	run -0 brun --timeout 2m --out app make -s -j4 CC=gcc
	same "$output" ""
	same "$(./app)" abcd
	mv app "$T/inside"
	make -s -j4 CC=gcc
	cmp app "$T/inside"
}

@test "CMake configures, builds and tests a project with a shared library" {
	need cmake ctest gcc make
	c_project
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.13)
		project(letters C)
		add_library(letters SHARED src/a.c src/b.c src/c.c src/d.c)
		add_executable(app src/main.c)
		target_link_libraries(app letters)
		enable_testing()
		add_test(NAME app COMMAND app)
		set_tests_properties(app PROPERTIES PASS_REGULAR_EXPRESSION abcd)
	END
	run -0 brun sh -ec 'cmake -B build; cmake --build build -j 2; cd build; ctest'
	holds "$output" "100% tests passed, 0 tests failed out of 1"
	same "$(field .verified.seal)" held
}

@test "AddressSanitizer passes a clean run, and catches an overflow and a leak" {
	need gcc
	cat >main.c <<-'END'
		#include <stdlib.h>
		#include <string.h>
		int main(int argc, char **argv)
		{
		    for (int i = 0; i < 10; i++) {
		        char *p = malloc(8);
		        p[strcmp(argv[1], "overflow") ? 7 : 8] = 0;
		        if (strcmp(argv[1], "leak"))
		            free(p);
		    }
		}
	END
	brun --out app gcc -g -fsanitize=address -o app main.c
	run -0 brun ./app clean
	same "$output" ""
	run -1 brun ./app overflow
	holds "$output" "ERROR: AddressSanitizer: heap-buffer-overflow"
	holds "$output" "in main /workspace/main.c:7"
	run -1 brun ./app leak
	holds "$output" "ERROR: LeakSanitizer: detected memory leaks"
	holds "$output" "in main /workspace/main.c:6"
	same "$(field .verified.seal)" held
}

@test "Go tests and builds a module, with goroutines and a child" {
	need /usr/bin/go
	printf 'module example.org/app\n\ngo 1.18\n' >go.mod
	cat >main.go <<-'END'
		package main

		import ("fmt"; "os/exec")

		func answer() string {
		    c := make(chan []byte)
		    go func() { out, _ := exec.Command("echo", "42").Output(); c <- out }()
		    return string(<-c)
		}

		func main() { fmt.Print(answer()) }
	END
	cat >main_test.go <<-'END'
		package main

		import "testing"

		func TestAnswer(t *testing.T) { if answer() != "42\n" { t.Fail() } }
	END
	run -0 brun --out app sh -ec 'go test -v -vet=off; go build'
	holds "$output" "--- PASS: TestAnswer"
	same "$(./app)" 42
}

@test "Java compiles, packs and runs a program with threads, a child and a server" {
	need /usr/bin/javac /usr/bin/jar
	cat >Main.java <<-'END'
		import java.net.*;
		import java.nio.file.*;

		public class Main {
		  public static void main(String[] args) throws Exception {
		    var server = new ServerSocket(0, 1, InetAddress.getLocalHost());
		    new Thread(() -> {
		      try (var peer = server.accept()) {
		        var child = new ProcessBuilder("echo", "caf\u00e9").start();
		        child.getInputStream().transferTo(peer.getOutputStream());
		      } catch (Exception e) { e.printStackTrace(); }
		    }).start();
		    var client = new Socket(server.getInetAddress(), server.getLocalPort());
		    var file = Files.createTempFile("main", null);
		    Files.write(file, client.getInputStream().readAllBytes());
		    System.out.print(Files.readString(file));
		    System.out.println(System.getProperty("user.home"));
		  }
		}
	END
	run -0 brun sh -ec 'javac Main.java; jar cfe app.jar Main *.class; java -jar app.jar'
	same "$output" $'café\n/home/cell'
}

@test "Cargo tests and builds a crate with a build script and a dependency" {
	need /usr/bin/cargo
	mkdir -p src part/src
	printf '[package]\nname = "%s"\nversion = "0.1.0"\nedition = "2021"\n' app >Cargo.toml
	sed s/app/part/ Cargo.toml >part/Cargo.toml
	printf '[dependencies]\npart = { path = "part" }\n' >>Cargo.toml
	echo 'pub fn answer() -> u32 { std::thread::spawn(|| 42).join().unwrap() }' >part/src/lib.rs
	echo 'fn main() { println!("cargo:rustc-env=WORD=built"); }' >build.rs
	cat >src/main.rs <<-'END'
		fn main() { println!("{} {}", env!("WORD"), part::answer()); }
		#[test] fn answer() { assert_eq!(part::answer(), 42); }
	END
	run -0 brun --out target/debug/app sh -ec 'cargo test --offline; cargo build --offline'
	holds "$output" "test result: ok. 1 passed; 0 failed"
	lacks "$output" warning
	same "$(target/debug/app)" "built 42"
}
