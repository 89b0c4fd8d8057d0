// React Three Fiber, under StrictMode and rendering on demand.
import { Canvas, useLoader, useThree } from "@react-three/fiber"
import { StrictMode, Suspense, useEffect, useState } from "react"
import { createRoot } from "react-dom/client"
import { ClusteredMeshLoader } from "three-theia"

function Model({ url, onSettled, ...props }) {
  // useLoader keeps the mesh for the next mount, so an effect must not dispose of it. To free it permanently, call
  // mesh.dispose() and useLoader.clear(ClusteredMeshLoader, url).
  const mesh = useLoader(ClusteredMeshLoader, url)
  const invalidate = useThree((state) => state.invalidate)

  useEffect(() => {
    const render = () => invalidate()
    const report = () => onSettled(mesh.stats)
    mesh.addEventListener("change", render)
    mesh.addEventListener("settled", report)
    render()
    return () => {
      mesh.removeEventListener("change", render)
      mesh.removeEventListener("settled", report)
    }
  }, [mesh, invalidate, onSettled])

  return <primitive object={mesh} {...props} />
}

function App() {
  const [stats, setStats] = useState()
  const [isNear, setNear] = useState(false)
  return (
    <>
      <output>
        {stats ? `${stats.drawnTriangles} of ${stats.totalTriangles} triangles. Click the model` : "Loading"}
      </output>
      <Canvas frameloop="demand" camera={{ fov: 40, position: [0, 0, 11] }}>
        <hemisphereLight args={[0xdfe8ff, 0x3a3028, 0.7]} />
        <directionalLight position={[-3, 4, 5]} intensity={2} />
        <Suspense>
          <Model url="/model" scale={isNear ? 1 : 0.4} onClick={() => setNear(!isNear)} onSettled={setStats} />
        </Suspense>
      </Canvas>
    </>
  )
}

createRoot(document.getElementById("root")).render(
  <StrictMode>
    <App />
  </StrictMode>,
)
