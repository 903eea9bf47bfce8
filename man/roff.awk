# Copies a page's template. For the line %generated% it calls generate(), of help.awk or header.awk.

function escaped(text,    pieces, count, i) {
    count = split(text, pieces, /\\/)
    text = pieces[1]
    for (i = 2; i <= count; i++)
        text = text "\\e" pieces[i]
    gsub(/-/, "\\\\&", text)
    gsub(/'/, "\\(aq", text)
    gsub(/\^/, "\\(ha", text)
    gsub(/~/, "\\(ti", text)
    return "\\&" text
}

function trimmed(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function bold(text) {
    return "\\fB" escaped(text) "\\fR"
}

# What follows is "text", "code" or "item". "" ends a paragraph.
function begin(kind) {
    if (kind == current)
        return
    if (current == "code")
        print ".EE"
    if (kind == "text" || kind == "code")
        print ".PP"
    if (kind == "code")
        print ".EX"
    current = kind
}

function heading(level, title) {
    begin("")
    print level " \"" escaped(title) "\""
}

$0 == "%generated%" {
    generate()
    begin("")
    next
}

{
    sub(/%version%/, version)
    print
}
