# usage: awk -f suggest.awk TOOL [WORD ...] CURRENT-WORD
#
# Say what may stand at the last word, from what TOOL --help prints. The words have no quoting.
# The first line is one of these, and each later one is a choice, a tab and its description:
#
#   files N, dirs N, variables N, none N    those, besides the choices; the first N characters
#                                           of the word are not part of what is completed
#   command N                               word N starts another command; the tool is word 0

BEGIN {
	# What --help leaves to the manual. The tests hold these to what the tools accept.
	LABELS = "trusted-config user private-file untrusted-web external-agent public internal secret"
	CHOICES["--label LABEL"] = CHOICES["--label LIST"] = LABELS
	CHOICES["--op OP"] = "exec read write inspect checksum fetch secret spawn message tool"
	CHOICES["--seal-git MODE"] = "history commit"
	CHOICES["--in PLACE"] = "query body"
	CHOICES["--match WHAT"] = "exit stdout stderr streams outputs changes inputs stdin grants " \
	    "system all"
	CHOICES["--accept KINDS"] = "addresses binaries commands conditions controls files hosts " \
	    "middleware paths requests"
	CHOICES["--require WHAT"] = "seal=held seal=mediated seal=any policy= source= command= cwd= " \
	    "task= domain= hosts= ledger= subject= chain first-attempt approved git-sealed git-sealed=commit " \
	    "grader= benchmark= challenge= vm vm= kvm cap= range= witness witness= witnessed-attempt"

	last = ARGC - 1
	current = ARGV[last]
	read_help("")
	# Only a verb that the tool lists is passed to it: b-run would run any other word.
	if (last > 2 && (ARGV[2] in verbs))
		read_help(verb = ARGV[2])
	suggest(verb == "" ? 2 : 3)
	printf "%s %d\n%s", kind, number, choices
	exit
}

function quote(text,    parts, n, i, out) {
	n = split(text, parts, "[']")
	for (i = 1; i <= n; i++)
		out = out (i > 1 ? "'\\''" : "") parts[i]
	return "'" out "'"
}

function read_help(verb,    command, line, in_usage) {
	usages = flags = 0
	split("", flag_named)
	command = quote(ARGV[1]) " " verb " --help </dev/null 2>/dev/null"
	while ((command | getline line) > 0) {
		in_usage = line ~ /^usage: / || (in_usage && line ~ /^ /)
		if (in_usage)
			read_usage(line, verb)
		else if (line ~ /^  (-., |    )--/)
			read_flag(line)
		else if (verb != "" && line ~ "^The manual is .*-" verb "[(]")
			own_help = 1
	}
	close(command)
}

# Keep the lines for this verb, less the tool and the verbs. A verb comes straight after the
# tool, or is one of several with bars between them.
function read_usage(line, verb,    names, n, i, ours) {
	if (!sub(/^(usage:)? +b-[a-z-]+ */, "", line))
		return
	gsub(/ [|] /, "|", line)
	if (line ~ /^\[flags\] [a-z-]+[|]/)
		line = substr(line, 9) " [flags]"
	ours = verb == ""
	if (match(line, /^[a-z][a-z|-]*/)) {
		n = split(substr(line, 1, RLENGTH), names, "[|]")
		line = substr(line, RLENGTH + 1)
		for (ours = i = 0; i++ < n;) {
			verbs[names[i]]
			ours = ours || names[i] == verb
		}
	}
	if (ours)
		usage[++usages] = " " line " "
}

# "  -o, --name VALUE   text". With no value, two spaces follow the name.
function read_flag(line) {
	flags++
	short[flags] = line ~ /^  -/ ? substr(line, 3, 2) : ""
	match(line, /--[a-z0-9-]+/)
	name[flags] = substr(line, RSTART, RLENGTH)
	line = substr(line, RSTART + RLENGTH)
	optional[flags] = line ~ /^\[=/
	match(line, /^ ?[^ ]*/)
	value[flags] = substr(line, 2, RLENGTH - 1)
	about[flags] = substr(line, RLENGTH + 1)
	sub(/^ +/, "", about[flags])
	if (optional[flags])
		gsub(/^=|\]$/, "", value[flags])
	flag_named[name[flags]] = flag_named[short[flags]] = flags
}

function needs_value(f) {
	return value[f] != "" && !optional[f]
}

function mentions(line, f) {
	return line ~ "[ [|]" name[f] "[] |]" || (short[f] != "" && line ~ "[ [|]" short[f] "[] |]")
}

function offer(word, text) {
	if (substr(word, 1, length(current) - number) == substr(current, number + 1))
		choices = choices word "\t" text "\n"
}

# Read the words as cli_next() does.
function suggest(first,    i, word, f, skip, ended, count) {
	kind = "none"
	for (i = first; i <= last; i++) {
		word = ARGV[i]
		if (ended || word !~ /^-/ || (word == "-" && i < last)) {
			if (operand(++count) == "command") {
				kind = "command"
				number = i - 1
				break
			}
			if (i == last)
				suggest_operand(count)
			continue
		}
		if (word ~ /^--/) {
			ended = word == "--"
			skip = index(word, "=")
			f = flag_named[skip ? substr(word, 1, skip - 1) : word]
		} else {
			for (skip = 2; skip <= length(word); skip++)
				if (value[f = flag_named["-" substr(word, skip, 1)]] != "")
					break
			if (skip >= length(word))
				skip = 0
		}
		given[f]
		if (i == last && skip)
			suggest_value(f, skip)
		else if (i == last)
			suggest_flags()
		else if (!skip && needs_value(f) && ++i == last)
			suggest_value(f, 0)
	}
}

# The name of operand n, by a line that a given flag leads to, or else by the first line.
function operand(n,    line, u, f, words, count, i) {
	line = usages ? usage[1] : ""
	for (u = 2; u <= usages; u++)
		for (f in given)
			if (f && index(usage[u], " " name[f] " "))
				line = usage[u]
	gsub(/\[flags\]|\[--\]/, "", line)
	gsub(/[][]/, " ", line)
	gsub(/[ |]--?[a-z][a-z0-9-]*( [A-Z][^ |]*)?| -- |<[a-z]+/, " ", line)
	count = split(line, words, " ")
	for (i = 1; i <= n && i <= count; i++) {
		if (words[i + 1] ~ /^arg(ument)?$/ || words[i] == "command")
			return "command"
		if (words[i + 1] == "..." || i == n)
			return words[i]
	}
	return ""
}

function suggest_operand(n,    what, word) {
	what = operand(n)
	if (what == "directory")
		kind = "dirs"
	else if (what !~ /^([A-Z]*|url|origin|method|content)$/)
		kind = "files"
	if (last == 2)
		for (word in verbs)
			offer(word, "")
	if (kind == "none" && choices == "" && current == "")
		suggest_flags()
}

# Verbs that share one --help may each name their own flags in the usage.
function suggest_flags(    lines, u, f) {
	for (u = 1; u <= usages; u++)
		lines = lines usage[u]
	for (f = 1; f <= flags; f++) {
		if (usages && !own_help && lines !~ /\[flags\]/ && !mentions(lines, f) &&
		    name[f] !~ /^--(help|version|quiet)$/)
			continue
		offer(name[f], about[f])
		if (short[f] != "")
			offer(short[f], about[f])
	}
}

function suggest_value(f, skip,    text, what, list, words, n, i) {
	number = skip
	text = substr(current, skip + 1)
	what = value[f]
	list = what ~ /^[a-z0-9-]+([|][a-z0-9-]+)+$/ ? what : CHOICES[name[f] " " what]
	if (name[f] == "--require" && match(text, /^(subject|cwd)=/)) {
		number += RLENGTH
		kind = text ~ /^cwd/ ? "dirs" : "files"
	} else if (list != "") {
		if ((what ~ /^(LIST|KINDS)$/ || name[f] == "--match") && match(text, /.*,/))
			number += RLENGTH
		n = split(list, words, "[ |]")
		for (i = 1; i <= n; i++)
			offer(words[i], "")
	} else if (name[f] == "--env" && text !~ /=/) {
		kind = "variables"
	} else if (what == "DIR" && about[f] !~ / tar /) {
		kind = "dirs"
	} else if (what ~ /^(DIR|FILE|PATH|RECEIPT|BUNDLE|POLICY|IMAGE|KEYS?|LOG|OLD|PLACE)$/) {
		kind = "files"
	}
}
