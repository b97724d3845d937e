// Stands in for gcc where only the build tools are timed, since 100,000 real compiles would take an hour.
// A compile copies a real object and depfile, with other names in them. A link leaves a mark.
// If STARTS names a file, each compile adds the time at which it started.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void copy(const char *from, const char *to, const char *names[][2], const char *target) {
  static char bytes[1 << 16];
  char *end = bytes + fread(bytes, 1, sizeof bytes, fopen(from, "r")), *start = target ? strchr(bytes, ':') : bytes;
  for (int i = 0; i < 4; i++) {
    const size_t length = strlen(names[i][0]);
    for (char *at = bytes; (at = memmem(at, end - at, names[i][0], length));) memcpy(at, names[i][1], length);
  }
  FILE *file = fopen(to, "w");
  fputs(target ? target : "", file);
  fwrite(start, 1, end - start, file);
}

int main(int count, char **words) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const char *output = 0, *depfile = 0;
  for (int i = 1; i < count; i++) {
    if (!strcmp(words[i], "-###") || !strcmp(words[i], "-E")) return execvp(words[0] = "gcc", words);
    if (!strcmp(words[i], "-o")) output = words[i + 1];
    if (!strcmp(words[i], "-MF")) depfile = words[i + 1];
  }
  if (!depfile) return fputs("linked", fopen(output, "w")) < 0;
  if (getenv("STARTS")) fprintf(fopen(getenv("STARTS"), "a"), "%lld%09ld\n", (long long)now.tv_sec, now.tv_nsec);

  int library, source;
  if (sscanf(words[count - 1], "src/l%d/s%d", &library, &source) != 2) return 1;
  // The first library uses itself, which the model cannot.
  if (library == 0) return fflush(0), execvp(words[0] = "gcc", words);
  char own[16], used[16], symbol[16], file[16];
  sprintf(own, "%05d", library), sprintf(used, "%05d", (library - 1) / 2);
  sprintf(symbol, "%05d_%d", library, source), sprintf(file, "s%d.c", source);
  const char *names[][2] = {{"OWNER_Z", symbol}, {"sZ.c", file}, {"OWNER", own}, {"OTHER", used}};
  copy("tools/model.o", output, names, 0);
  copy("tools/model.d", depfile, names, output);
}
