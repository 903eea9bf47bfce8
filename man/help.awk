# The body of faro(1): what the program prints for --help, for each command and each job.

# Fills lines[1..], and returns their count.
function read_help(words, lines,    command, count, line) {
    command = faro " " words " --help"
    while ((command | getline line) > 0)
        lines[++count] = line
    if (close(command) || !count) {
        print "'" command "' failed" > "/dev/stderr"
        exit 1
    }
    return count
}

# Fills names[1..] from the list under a title, and returns their count.
function read_names(title, names,    lines, count, i, found, words) {
    count = read_help("", lines)
    for (i = 1; i <= count && index(lines[i], title) != 1; i++)
        continue
    while (++i <= count && split(lines[i], words, " "))
        names[++found] = words[1]
    return found
}

function print_item(line,    gap) {
    begin("item")
    gap = index(line "  ", "  ")
    print ".TP"
    print bold(substr(line, 1, gap - 1))
    if (gap < length(line))
        print escaped(trimmed(substr(line, gap)))
}

function print_line(line) {
    if (line == "") {
        begin("")
    } else if (line ~ /^(Usage: |       faro )/) {
        begin("")
        begin("text")
        print bold(substr(line, 8))
    } else if (line ~ /^   / && current == "item") {
        print escaped(trimmed(line))
    } else if (line ~ /^  (-|[^ ].*[^ ]  )/) {
        print_item(substr(line, 3))
    } else if (line ~ /^ /) {
        begin("code")
        print escaped(line)
    } else {
        begin("text")
        print escaped(line)
    }
}

# Up to the line that matches `stop`, if one is given.
function print_help(words, stop,    lines, count, i) {
    count = read_help(words, lines)
    for (i = 1; i <= count && !(stop && lines[i] ~ stop); i++) {
        print_line(lines[i])
        if (i == 1)
            print ".br"
    }
}

function generate(    names, count, i) {
    heading(".SH", "OPTIONS")
    print_help("", "^Commands")
    heading(".SH", "COMMANDS")
    count = read_names("Commands", names)
    for (i = 1; i <= count; i++) {
        heading(".SS", "faro " names[i])
        print_help(names[i])
    }
    heading(".SH", "JOBS")
    count = read_names("Jobs", names)
    for (i = 1; i <= count; i++) {
        heading(".SS", "faro run " names[i])
        print_help("run " names[i], "^Options:")
    }
}
