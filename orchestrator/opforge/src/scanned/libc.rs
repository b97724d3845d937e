//! The functions of the C library that a source may declare for itself. A scan has no library to look in.

const NAMES: &str = "abort abs atexit atof atoi atol bsearch calloc clock exit fclose fflush fgetc fgets fopen fprintf fputc \
    fputs fread free fseek ftell fwrite getchar getenv labs malloc memchr memcmp memcpy memmove memset perror printf putchar \
    puts qsort raise rand realloc remove rename scanf setenv signal snprintf sprintf srand sscanf strcat strchr strcmp strcpy \
    strdup strerror strlen strncat strncmp strncpy strrchr strstr strtod strtol strtoul system time tolower toupper vfprintf \
    vprintf vsnprintf close dlclose dlerror dlopen dlsym environ getpid open read sleep usleep write";

/// Each also comes with `f` and `l` after it.
const MATHS: &str = "acos asin atan atan2 cbrt ceil cos cosh erf exp exp2 expm1 fabs floor fma fmax fmin fmod hypot log log10 \
    log1p log2 pow round sin sinh sqrt tan tanh trunc";

pub(crate) fn defines(name: &str) -> bool {
    let is_in = |list: &str, name: &str| list.split(' ').any(|known| known == name);
    let is_maths = is_in(MATHS, name) || name.strip_suffix(['f', 'l']).is_some_and(|name| is_in(MATHS, name));
    // Names that start so are reserved for the implementation.
    is_maths || is_in(NAMES, name) || name.starts_with('_') || name.starts_with("pthread_")
}
