// Starts the console from `sources`, which bundle.py puts before this. Each module gets an address in the browser's
// memory, and its imports are pointed at those addresses. So no two modules may share a name, or import each other.
{
  const IMPORT = /\bfrom ?"(?:[.\w/]*\/)?([\w-]+)(?:\.js)?"/g;
  const addresses = {};
  const addressOf = (name) => {
    const pointed = (whole, module) => (`${module}.js` in sources ? `from "${addressOf(`${module}.js`)}"` : whole);
    if (!addresses[name]) {
      const text = `${sources[name].replace(IMPORT, pointed)}\n//# sourceURL=${name}`;
      addresses[name] = URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
    }
    return addresses[name];
  };
  import(addressOf("app.js"));
}
