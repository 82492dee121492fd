# Copies a manual page to $PAGE, with the line %OPTIONS% replaced by the options in `$PROGRAM --help`.

function put(text) {
    print text > ENVIRON["PAGE"]
}

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function put_options(    command, line, heading, is_in_option, lacks_help) {
    command = "\"$PROGRAM\" --help"
    while ((command | getline line) > 0) {
        if (lacks_help && line !~ /^        /)
            put("another name for the option above")
        if (line ~ /^  (-., |    )--/ && line !~ /--help, /) {
            if (heading != "")
                put(".SS " heading)
            heading = ""
            sub(/^ +/, "", line)
            match(line, /^(-., )?--[a-z0-9-]+(\[=[A-Za-z]+\]| [^ ]+)?/)
            put(".TP\n\\fB" roff(substr(line, 1, RLENGTH)) "\\fR")
            line = substr(line, RLENGTH + 1)
            is_in_option = 1
        } else if (line !~ /^        /) {
            heading = line ~ /^[A-Z].*:$/ ? substr(line, 1, length(line) - 1) : ""
            is_in_option = 0
        }
        sub(/^ +/, "", line)
        lacks_help = is_in_option && line == ""
        if (is_in_option && !lacks_help)
            put(roff(line))
    }
    if (close(command) != 0)
        exit 1
}

$0 == "%OPTIONS%" { put_options(); next }
{ put($0) }
