# Fish completion for kvsync. The program itself gives the candidates, so this file suits any version.

function __kvsync_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l partial (string unescape -- "$typed")
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    set -l lines ($program __complete $words "$partial" 2>/dev/null)
    or return
    set -l directive (string sub -s 2 -- $lines[-1])
    set -e lines[-1]

    # A candidate comes without its "--flag=". Fish puts no space after one that ends in "/".
    set -l flag (string match -r -- '^-[^=]*=' "$typed")
    set -l value (string replace -r -- '^-[^=]*=' '' "$typed")
    switch $directive
        case 0
            set lines (__fish_complete_path "$value")
        case 16
            set lines (__fish_complete_directories "$value")
    end
    for line in $lines
        printf '%s%s\n' "$flag" $line
    end
end

complete -c kvsync -f -a '(__kvsync_complete)'
