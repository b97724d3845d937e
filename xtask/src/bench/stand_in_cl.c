// Stands in for clang-cl.exe and lld-link.exe where only the build tools are timed.
// A compile copies a real object, with other names in it. A link copies a real DLL. The rest goes to the real tool.
#include <stdio.h>
#include <string.h>
#include <windows.h>

static char bytes[1 << 16];

static size_t read_file(const char *path) { return fread(bytes, 1, sizeof bytes - 1, fopen(path, "rb")); }

static int write_file(const char *path, size_t size) { return fwrite(bytes, 1, size, fopen(path, "wb")) != size; }

static void replace(size_t size, const char *from, const char *to) {
  for (size_t at = 0, length = strlen(from); at + length <= size; at++)
    if (!memcmp(bytes + at, from, length)) memcpy(bytes + at, to, length);
}

static int run_real_tool(const char *name) {
  char path[MAX_PATH];
  sprintf(path, "C:\\Program Files\\LLVM\\bin\\%s.exe", name);
  STARTUPINFOA startup = {sizeof startup};
  PROCESS_INFORMATION child;
  DWORD status = 1;
  if (!CreateProcessA(path, GetCommandLineA(), 0, 0, TRUE, 0, 0, 0, &startup, &child)) return 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &status);
  return status;
}

static const char *value(int count, char **words, const char *option) {
  for (int i = 1; i < count; i++)
    if (!_strnicmp(words[i], option, strlen(option))) return words[i] + strlen(option);
  return 0;
}

int main(int count, char **words) {
  if (strstr(words[0], "lld-link")) {
    const char *output = value(count, words, "/OUT:");
    return output && strstr(output, ".dll") ? write_file(output, read_file("tools/model.dll")) : run_real_tool("lld-link");
  }
  int library = 0, source;
  sscanf(words[count - 1], "src%*cl%d%*cs%d", &library, &source);
  // The first library uses itself, which the model cannot.
  if (library == 0) return run_real_tool("clang-cl");
  char own[16], used[16], symbol[16];
  sprintf(own, "%05d", library), sprintf(used, "%05d", (library - 1) / 2), sprintf(symbol, "%05d_%d", library, source);
  const size_t size = read_file("tools/model.obj");
  replace(size, "OWNER_Z", symbol), replace(size, "OTHER", used);
  fprintf(fopen(value(count, words, "/clang:-MF"), "wb"), "object: %s include/l%s.h include/l%s.h\n", words[count - 1], own, used);
  return write_file(value(count, words, "/Fo"), size);
}
