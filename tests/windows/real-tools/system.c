// From gdi32 and oleaut32, which CMake links by default.
__declspec(dllimport) unsigned long GdiGetBatchLimit(void);
__declspec(dllimport) unsigned SysStringLen(void* text);

int main(int count, char** arguments) { return count > 1 ? (int)GdiGetBatchLimit() : (int)SysStringLen(0); }
