# Bash completion for pwrwrap's commands. It needs bash-completion, and reads each one's --help.
# shellcheck shell=bash

_pwrwrap_help() {
    LC_ALL=C "${1/#\~\//$HOME/}" --help 2>/dev/null
}

# Prints "FLAG<tab>VALUE'S NAME<tab>DESCRIPTION" for each long and short flag. A flag without a
# value has "-" for its name.
_pwrwrap_options() {
    local line flag short value text
    local option='^ +((-[[:alnum:]]), )?(--[[:alnum:]-]+)([= ]([^ ]+))? *(.*)'
    local short_in_text='\((-[[:alnum:]])\)'
    while IFS= read -r line; do
        [[ $line =~ $option ]] || continue
        short=${BASH_REMATCH[2]} flag=${BASH_REMATCH[3]}
        value=${BASH_REMATCH[5]:--} text=${BASH_REMATCH[6]}
        [[ $text =~ $short_in_text ]] && short=${BASH_REMATCH[1]}
        for flag in "$flag" $short; do
            printf '%s\t%s\t%s\n' "$flag" "$value" "$text"
        done
    done < <(_pwrwrap_help "$1")
}

# The choices in a value's name such as "a|b", or in a description that ends in "a, b or c".
_pwrwrap_choices() {
    local text list='(^|: )(([a-z][a-z-]*, )*[a-z][a-z-]* or [a-z][a-z-]*)$'
    # shellcheck disable=SC2001
    text=$(sed 's/ *([^)]*)//g' <<<"$2")
    if [[ $1 == *'|'* ]]; then
        echo "${1//|/ }"
    elif [[ $text =~ $list ]]; then
        text=${BASH_REMATCH[2]//,/}
        echo "${text/ or / }"
    fi
}

_pwrwrap_complete_value() {
    case $1 in
    DIR) _filedir -d ;;
    FILE) _filedir ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$(_pwrwrap_choices "$1" "$2")" -- "$cur") ;;
    esac
}

# Where the program stands in pwrwrap's command line, if the cursor has got that far. Readline has
# split COMP_WORDS at every = and :, so "--tag=a=b" is five words.
_pwrwrap_program_at() {
    local i
    for ((i = 1; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --)
            ((i < COMP_CWORD)) && echo $((i + 1))
            return
            ;;
        [=:]) ((i++)) ;;
        -*) [[ ${values[${COMP_WORDS[i]}]:--} == - || ${COMP_WORDS[i + 1]-} == = ]] || ((i++)) ;;
        *)
            echo "$i"
            return
            ;;
        esac
    done
}

_pwrwrap() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split flag value text program
    local -A values texts
    _init_completion -s || return
    while IFS=$'\t' read -r flag value text; do
        values[$flag]=$value texts[$flag]=$text
    done < <(_pwrwrap_options "$1")

    [[ ${1##*/} == pwrwrap ]] && program=$(_pwrwrap_program_at)
    if [[ ${program-} ]]; then
        _command_offset "$program"
    elif [[ $prev == -* && ${values[$prev]:--} != - ]]; then
        _pwrwrap_complete_value "${values[$prev]}" "${texts[$prev]}"
    elif [[ $cur == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${!values[*]}" -X '-[!-]' -- "$cur")
    elif [[ ${1##*/} == pwrwrap-ledger ]]; then
        if ((cword == 1)); then _pwrwrap_complete_value 'add|sum|top' ''; else _filedir; fi
    elif _pwrwrap_help "$1" | grep -q '\[OPTION.* DIR'; then
        _filedir -d
    fi
}

complete -F _pwrwrap pwrwrap pwrwrap-{compare,doctor,ledger,merge,merge-mpi,monitor,report}
