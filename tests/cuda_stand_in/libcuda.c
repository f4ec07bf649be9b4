/* cuda-bindings asks this one function for all others. They are in Python, which the calling process already runs. */

int PyGILState_Ensure(void);
void PyGILState_Release(int state);
int PyRun_SimpleString(const char *code);

void *(*find_entry_point)(const char *name); /* entry_points.py sets it */

void load_python(void)
{
    int state = PyGILState_Ensure();
    PyRun_SimpleString("import sys; sys.path.append('" FOLDER "'); import stand_in_driver.entry_points");
    PyGILState_Release(state);
}

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags, int *status)
{
    if (!find_entry_point) load_python();
    *function = find_entry_point(name);
    if (status) *status = !*function;
    return 0;
}
