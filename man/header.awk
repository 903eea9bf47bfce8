# The body of faro(3): the headers, with their outer comments as text and their declarations as code.

function print_comment(line) {
    sub(/^ ?\/?\*\/? ?/, "", line)
    sub(/ *\*\/$/, "", line)
    if (line ~ /^---- .* ----$/) {
        heading(".SS", substr(line, 6, length(line) - 10))
    } else if (line != "") {
        begin("text")
        print escaped(line)
    }
}

function print_header(header,    line, started, in_comment) {
    while ((getline line < header) > 0) {
        started = started || line ~ /^(typedef|\/\* ----)/
        if (!started)
            continue
        if (line == "#ifdef __cplusplus")
            return
        if (in_comment || line ~ /^\/\*/) {
            in_comment = line !~ /\*\/$/
            print_comment(line)
        } else if (line == "") {
            begin("")
        } else {
            begin("code")
            sub(/^FARO_API /, "", line)
            sub(/ +\\$/, " \\", line)
            print escaped(line)
        }
    }
    print header " did not end as expected" > "/dev/stderr"
    exit 1
}

function generate(    names, count, i) {
    count = split(headers, names, " ")
    for (i = 1; i <= count; i++)
        print_header(names[i])
}
