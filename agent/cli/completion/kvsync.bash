# Bash completion for kvsync. The program itself gives the candidates, so this file suits any version.

_kvsync() {
  # Bash also splits words at "=", ":" and "@". Those that no blank separates are joined again.
  local rest=${COMP_LINE:0:COMP_POINT} words=() piece blanks
  for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    blanks=${rest%%[![:space:]]*}
    rest=${rest#"$blanks"}
    piece=${rest:0:${#piece}}
    rest=${rest#"$piece"}
    if [[ -n $blanks || ${#words[@]} -eq 0 ]]; then words+=(""); fi
    words[${#words[@]} - 1]+=${piece//[\"\'\\]/}
  done

  local answer
  answer=$("${words[0]/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null) || return 0
  local directive=${answer##*:}

  # A candidate comes without its "--flag=", and bash replaces only the last part of the word, $2.
  local typed=${words[${#words[@]} - 1]} flag= line
  if [[ $typed == -*=* ]]; then flag=${typed%%=*}=; fi
  local kept=${typed%"${2//[\"\'\\]/}"}
  COMPREPLY=()
  while IFS= read -r line; do
    [[ -n $line ]] || continue
    line=$flag${line%%$'\t'*}
    printf -v line %q "${line#"$kept"}"
    COMPREPLY+=("$line")
  done <<<"${answer%:*}"

  # The directive's bits: 2 no space, 4 no files, 16 only folders.
  if ((directive & 2)); then compopt -o nospace; fi
  if ((directive & 16)); then
    compopt -o dirnames
  elif ! ((directive & 4)); then
    compopt -o default
  fi
}

complete -F _kvsync kvsync
